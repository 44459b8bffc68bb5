{{- with include "nameplate.files" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Values.nameOverride }}
  namespace: {{ $.Values.namespace }}
  labels:
    {{- include "nameplate.labels" $ | nindent 4 }}
data:
  {{- . | nindent 2 }}
{{- end }}

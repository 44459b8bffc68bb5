# It tolerates everything, so only the end of its Node removes it.
apiVersion: v1
kind: Pod
metadata:
  name: NODE
spec:
  nodeName: NODE
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  tolerations:
    - operator: Exists
  containers:
    - name: test
      image: localhost/sleep:dev
      command: [/bin/sh, -c, echo hello; sleep infinity]
      env:
        - {name: POD, value: test}

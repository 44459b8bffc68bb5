apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509:
    clientCAFile: /etc/kubernetes/pki/ca.crt
rotateCertificates: true
serverTLSBootstrap: true
# The rest keeps the kubelet from changing the host, or minding its state.
cgroupDriver: cgroupfs
protectKernelDefaults: true
makeIPTablesUtilChains: false
failSwapOn: false
resolvConf: /etc/resolv.conf
evictionHard:
  memory.available: 1Mi

apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: 10.0.255.1
nodeRegistration:
  name: api
  criSocket: unix:///run/containerd/containerd.sock
bootstrapTokens:
  - token: system.0123456789abcdef
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
# kubeadm would ask the internet for a version.
kubernetesVersion: v1.34.0
certificatesDir: /run/cluster
encryptionAlgorithm: ECDSA-P256

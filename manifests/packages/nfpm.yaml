# The helper's deb and rpm. `make dist` sets the variables.
name: aws-node-name
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: Nameplate
license: Apache-2.0
description: |
  Name a Kubernetes node after its EC2 tag
  Runs before the kubelet, which does not start until the instance has the tag.
umask: 0o022
contents:
  - src: ${BIN}/aws-node-name
    dst: /usr/bin/aws-node-name
    expand: true
    file_info: {mode: 0755}
  - src: manifests/systemd/20-aws-node-name.conf
    dst: /usr/lib/systemd/system/kubelet.service.d/20-aws-node-name.conf
    file_info: {mode: 0644}
  # The units for other installers, to be copied into /etc/systemd/system.
  - src: manifests/systemd
    dst: /usr/share/aws-node-name
    type: tree
  - src: LICENSE
    dst: /usr/share/doc/aws-node-name/copyright
    file_info: {mode: 0644}
scripts:
  postinstall: manifests/packages/reload.sh
  postremove: manifests/packages/reload.sh

# The system test: real systemd, containerd, kubeadm and kubelet, in namespaces on this machine.

KUBELET_VERSION := 1.34.3
KUBERNETES_BIN := $(CACHE)/kubernetes-$(KUBELET_VERSION)/bin
SYSTEM_DEBS := buildah busybox-static ca-certificates containerd iproute2 runc systemd
SYSTEM_PACKAGES := $(CURDIR)/bin/system

.PHONY: test-system system-debs

test-system: system-debs test-cluster $(KUBERNETES_BIN)/kubelet $(HELM) ## Run the deb, image and chart under a real kubelet; needs root on Debian
	$(MAKE) --no-print-directory dist DIST=$(SYSTEM_PACKAGES) ARCHS=$$(go env GOARCH)
	tests/system/images.sh $(SYSTEM_PACKAGES) ARCHS=$$(go env GOARCH)
	PACKAGES=$(SYSTEM_PACKAGES) KUBERNETES_BIN=$(KUBERNETES_BIN) HELM=$(HELM) \
		go test -v -count=1 -timeout 30m -exec $(CURDIR)/tests/system/sandbox.sh ./tests/system

system-debs:
	@[ "$$(id -u)" = 0 ] || { echo "The system test makes namespaces and cgroups: run it as root."; exit 1; }
	@[ "$$(dpkg-query --show --showformat='$${Status}\n' $(SYSTEM_DEBS) 2>&1 | sort -u)" = 'install ok installed' ] || \
		{ apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $(SYSTEM_DEBS); }

$(KUBERNETES_BIN)/kubelet:
	micromamba create --quiet --yes --prefix $(dir $(@D)) --channel conda-forge \
		$(foreach part,client node server,kubernetes-$(part)=$(KUBELET_VERSION))

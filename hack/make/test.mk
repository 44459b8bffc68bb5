# The tests, the demo and the benchmark run a real etcd and kube-apiserver.

KUBE_VERSION := $(shell awk '$$1 == "k8s.io/kubernetes" {print $$2}' hack/tools/go.mod)
KUBE_CACHE := $(CACHE)/kube-$(KUBE_VERSION)

.PHONY: test-cluster

ifeq ($(KUBEBUILDER_ASSETS),)
export KUBEBUILDER_ASSETS := $(KUBE_CACHE)
test-cluster: $(KUBE_CACHE)/etcd $(KUBE_CACHE)/kube-apiserver
endif

test-cluster: ## Build etcd and kube-apiserver once, unless KUBEBUILDER_ASSETS holds them

# Reads the package names that `go build -v` prints and shows that the build is alive.
PROGRESS := awk '/^go: downloading/ || !/[ :]/ {if (++n % 100 == 0) {print "  " n " packages so far"; fflush()}; next} {print}'

# $(call build-server,PACKAGE) renames last, so that an interrupted build leaves no half of a binary.
define build-server
@echo "Building $(@F) into $(@D). This happens once and takes a few minutes."
@mkdir -p $(@D) && rm -f $@.new
@go -C hack/tools build -v -o $@.new \
	-ldflags '-s -w -X k8s.io/component-base/version.gitVersion=$(KUBE_VERSION)' $(1) 2>&1 | $(PROGRESS)
@mv $@.new $@
endef

$(KUBE_CACHE)/etcd:
	$(call build-server,go.etcd.io/etcd/server/v3)

$(KUBE_CACHE)/kube-apiserver:
	$(call build-server,k8s.io/kubernetes/cmd/kube-apiserver)

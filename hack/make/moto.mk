MOTO_VERSION := 5.1.22
MOTO_SERVER ?= $(CACHE)/moto/bin/moto_server

.PHONY: test-moto

test-moto: test-cluster $(MOTO_SERVER) ## Run the tests against moto; installs it with micromamba
	MOTO_SERVER=$(MOTO_SERVER) go test -timeout 20m -run '^TestMoto' $$(grep -rl --include='*_test.go' '^func TestMoto' ./cmd ./pkg ./tests | xargs dirname | sort -u)

$(CACHE)/moto/bin/moto_server:
	micromamba create --yes --prefix $(CACHE)/moto --channel conda-forge moto=$(MOTO_VERSION) flask flask-cors

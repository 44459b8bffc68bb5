#!/bin/bash
# images.sh DIR [MAKE-ARGUMENT...]
#
# Runs `make image` with no registry and no network, and saves the result as DIR/controller.tar,
# beside DIR/sleep.tar for pod sandboxes. Busybox, with this host's Go mounted in, replaces the Go image.
set -euo pipefail
dir=$1

if [ $$ != 1 ]; then
	exec unshare --net --pid --mount-proc --kill-child "$0" "$@"
fi

# All that buildah stores is gone when the script ends.
mkdir -p /var/lib/containers /etc/cni
for store in /run /var/lib/containers /etc/cni; do
	mount -n -t tmpfs store $store
done
export STORAGE_DRIVER=vfs TMPDIR=/run

# busybox_image NAME CONFIG-FLAG...
busybox_image() {
	local container
	container=$(buildah from scratch)
	buildah copy --quiet "$container" /bin/busybox /bin/sh
	buildah copy --quiet "$container" /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
	buildah config "${@:2}" "$container"
	buildah commit --quiet --rm "$container" "$1" >/dev/null
}

# save IMAGE FILE
save() {
	rm -f "$2"
	buildah push --quiet "$1" "docker-archive:$2:$1"
}

busybox_image localhost/sleep:dev --entrypoint '["/bin/sh", "-c", "sleep infinity"]'
busybox_image localhost/go:dev --env PATH=/goroot/bin --env GOCACHE=/gocache --env GOMODCACHE=/gomods --env GOTMPDIR=/

image=localhost/aws-cloud-controller-manager:dev
flags="--isolation=chroot --pull-never --build-arg GO_IMAGE=localhost/go:dev"
flags+=" -v $(go env GOROOT):/goroot:ro -v $(go env GOCACHE):/gocache -v $(go env GOMODCACHE):/gomods:ro"
make --no-print-directory image BUILDER=buildah IMAGE=$image IMAGE_FLAGS="$flags" PUSH= "${@:2}"

buildah manifest inspect $image | grep '"architecture"'
save $image "$dir/controller.tar"
save localhost/sleep:dev "$dir/sleep.tar"

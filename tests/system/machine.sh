#!/bin/bash
# machine.sh ID ADDRESS/BITS LOGS [VARIABLE=VALUE...]
#
# Boots a machine inside sandbox.sh: systemd, as process 1, on a throw-away overlay of this host's
# files with testdata/root on top. Every unit gets the variables. Killing the script cuts the power.
set -euo pipefail
id=$1 address=$2 logs=$3

if [ $$ != 1 ]; then
	for group in $CGROUPS; do
		mkdir "$group/$id"
		echo $$ >"$group/$id/cgroup.procs"
	done
	ip netns add "$id"
	ip link add "veth$$" up master vpc type veth peer name eth0 netns "$id"
	ip -netns "$id" address add "$address" dev eth0
	ip -netns "$id" link set eth0 up
	ip -netns "$id" link set lo up
	# kubeadm finds the address by the default route. This one ends at the bridge.
	ip -netns "$id" route add default dev eth0
	exec nsenter --net="/run/netns/$id" unshare --pid --mount --cgroup --uts --ipc --kill-child "$0" "$@"
fi

files=$PWD/testdata/root
mkdir -p "/run/$id"/{upper,work,root}
cd "/run/$id"
mount -n -t overlay -o lowerdir=/,upperdir=upper,workdir=work overlay root
cd root

# The host's units, settings and credentials are hidden.
mount -n -t sysfs -o ro sysfs sys
for empty in dev run root sys/fs/cgroup {etc,usr/lib}/systemd/system etc/{cni,containerd,kubernetes} var/lib/{kubelet,containerd}; do
	mkdir -p $empty
	mount -n -t tmpfs -o mode=755 empty $empty
done
cp -R "$files"/. .
mkdir etc/kubernetes/manifests
cp -a /dev/{null,zero,random,urandom} dev
ln -s null dev/kmsg
rm -f etc/resolv.conf
touch etc/resolv.conf
printf '[Manager]\nDefaultEnvironment=%s\n' "${*:4}" >etc/systemd/system.conf

mount -n --bind "$logs" var/log
mount -n --bind -o ro "$PACKAGES" mnt
mount -n --bind -o ro "$KUBERNETES_BIN" usr/local/bin
ln -sf /usr/local/bin/kubelet usr/bin/kubelet

for group in $CGROUPS; do
	hierarchy=$(stat --format=%m "$group")
	mkdir -p ".$hierarchy"
	mount -n --bind "$group/$id" ".$hierarchy"
done

# No namespace contains the sysctls that a kubelet sets, so it is shown files that have its values already.
mount -n -t proc proc proc
mount -n --bind -o ro proc/sys proc/sys
for sysctl in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	echo "${sysctl#*=}" >"run/${sysctl##*/}"
	mount -n --bind "run/${sysctl##*/}" "proc/sys/${sysctl%=*}"
done

mkdir host
pivot_root . host
umount -n --lazy /host
hostname "$id"
exec env -i container=nameplate SYSTEMD_GENERATOR_PATH=/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none /lib/systemd/systemd

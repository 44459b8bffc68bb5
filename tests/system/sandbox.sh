#!/bin/bash
# sandbox.sh COMMAND...
#
# Runs the command in a network of its own, with no route out. Its processes and mounts end with it.
# CGROUPS gives it one empty cgroup in each hierarchy; they are removed afterwards.
set -euo pipefail

groups=()
trap '[ ${#groups[@]} = 0 ] || find "${groups[@]}" -depth -type d -delete' EXIT

if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
	# In version 2, only the root may hand controllers down while it has processes.
	mkdir /sys/fs/cgroup/nameplate-$$
	groups+=(/sys/fs/cgroup/nameplate-$$)
	sed 's/[^ ]\+/+&/g' "${groups[0]}/cgroup.controllers" >"${groups[0]}/cgroup.subtree_control"
else
	while IFS=: read -r _ controllers path; do
		hierarchy=${controllers#name=}
		own=/sys/fs/cgroup/${hierarchy:-unified}${path%/}
		mkdir "$own/nameplate-$$"
		groups+=("$own/nameplate-$$")
		if [ "$hierarchy" = cpuset ]; then
			# A cpuset starts with no CPU and no memory.
			cat "$own/cpuset.cpus" >"$own/nameplate-$$/cpuset.cpus"
			cat "$own/cpuset.mems" >"$own/nameplate-$$/cpuset.mems"
			echo 1 >"$own/nameplate-$$/cgroup.clone_children"
		fi
	done </proc/self/cgroup
fi

CGROUPS=${groups[*]} unshare --net --pid --mount-proc --kill-child sh -ec '
	mount -n -t tmpfs run /run
	ip link set lo up
	ip link add vpc up type bridge
	exec "$@"' sandbox "$@"

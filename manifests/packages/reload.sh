#!/bin/sh
# A running kubelet is left alone: the drop-in counts from its next start.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi

#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: lays a tmpfs over the host's files, and runs /command there.
set -e
/bin/busybox --install -s /bin
mkdir /host /changes /new
depmod
modprobe -a virtio_pci 9pnet_virtio 9p overlay
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
mount -t tmpfs tmpfs /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work overlay /new
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs devtmpfs /new/dev
mount -t tmpfs tmpfs /new/run
mount -t cgroup2 cgroup2 /new/sys/fs/cgroup
echo +memory >/new/sys/fs/cgroup/cgroup.subtree_control
echo "Linux $(uname -r), $(uname -v)"
exec switch_root /new /bin/bash -c \
	"$(cat /command) && echo The tests passed.; sleep 1; exec /bin/busybox poweroff -f"

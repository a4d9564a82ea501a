#!/bin/bash
# Runs some of the tests on Debian's own kernel, under qemu's software emulation. The guest has no
# network, and sees this machine's files read-only.
# Usage: tools/kernel/boot.sh LULL FOLDER [linux-image-….deb]
set -euo pipefail

tests=(
	'tests/jvm/test_alloc_live.py::test_the_kernel_takes_the_programs'
	'tests/jvm/test_harmless.py::test_jvm_runs_on_after_lull_is_killed[G1-17]'
	'tests/jvm/test_events.py::test_same_cycles_and_pages_as_the_log[ZGC-25]'
	'tests/jvm/test_stress_memory.py::test_reading_from_outside_adds_next_to_nothing[ZGC-25]'
	'tests/jvm/test_rights.py::test_least_rights[poll-stranger]'
	'tests/jvm/test_rights.py::test_least_rights[uprobe-stranger]'
	'tests/jvm/test_rights.py::test_least_rights[usdt-stranger]'
)

lull=$(realpath "$1")
folder=$(realpath --canonicalize-missing "$2")
package=${3:+$(realpath "$3")}
cd "$(dirname "$0")/../.."
rm -rf "$folder"
mkdir -p "$folder/initramfs/"{bin,lib/modules}

if [[ -z $package ]]; then
	name=$(apt-cache depends linux-image-amd64 | sed -n 's/^ *Depends: //p')
	(cd "$folder" && apt-get -qq -o APT::Sandbox::User=root download "$name")
	package=$(echo "$folder"/*.deb)
fi
dpkg-deb --fsys-tarfile "$package" | tar -x -C "$folder/initramfs" --wildcards \
	'./boot/vmlinuz-*' '*/9p/*' '*/drivers/virtio/*' '*/fs/fscache/*' '*/fs/netfs/*' \
	'*/fs/overlayfs/*'
mv "$folder"/initramfs/boot/vmlinuz-* "$folder/vmlinuz"

# An emulated javac would take longer than the tests.
javac --release 8 -Xlint:-options -d "$folder/classes" tests/jvm/fixtures/java8/*.java
cp /bin/busybox "$folder/initramfs/bin"
cp tools/kernel/init.sh "$folder/initramfs/init"
printf '%q ' env -C "$PWD" "PATH=$PATH" "HOME=$HOME" "XDG_CACHE_HOME=${XDG_CACHE_HOME:-}" \
	"LULL_JDKS=${LULL_JDKS:-}" "LULL=$lull" LULL_PATIENCE_S=1800 CI=1 TMPDIR=/run \
	"LULL_CLASSES=$folder/classes" JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 \
	/usr/bin/python3 -B -m pytest --exitfirst --verbose --capture=no --color=no "${tests[@]}" \
	>"$folder/initramfs/command"
(cd "$folder/initramfs" && find . | cpio --quiet -o -H newc >../initrd)

qemu-system-x86_64 -accel tcg -cpu qemu64 -smp 2 -m 3G -nic none -display none -serial stdio \
	-no-reboot -kernel "$folder/vmlinuz" -initrd "$folder/initrd" \
	-append 'console=ttyS0 quiet panic=-1 mitigations=off' \
	-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
	</dev/null | tee "$folder/log"
grep -q '^The tests passed' "$folder/log"

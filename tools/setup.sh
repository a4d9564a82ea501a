#!/bin/bash
# Installs the Debian packages that are missing for the named purposes.
# Usage: tools/setup.sh build|java|test|readers|package|image|arm64|qemu|lint...
set -euo pipefail

declare -A packages=(
	[build]="gcc make libc6-dev clang bpftool libbpf-dev libelf-dev libjansson-dev zlib1g-dev
		libevent-dev libprotobuf-c-dev protobuf-c-compiler python3"
	[java]="python3 time util-linux"
	[test]="binutils gdb libcaffeine-java libclang-rt-dev libcmocka-dev libguava-java libjemalloc2
		libnetty-java libspring-context-java libtomcat9-java openjdk-17-jdk-headless python3-pytest python3-pytest-xdist
		strace tomcat10-common"
	[readers]="chromium chromium-driver fonts-dejavu-core golang-go libdevel-nytprof-perl
		prometheus python3-selenium systemd visualvm"
	[package]="bash-completion git mandoc skopeo umoci zsh"
	[image]="umoci"
	[arm64]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
	[qemu]="busybox-static cpio qemu-system-x86 xz-utils"
	[lint]="clang-format clang-tidy flake8 mypy shellcheck"
)

# Debian's JDK is the last resort of tools/jdks.py.
if [[ -z ${LULL_JDKS:-} ]] && ! command -v micromamba >/dev/null && ! command -v javac >/dev/null; then
	packages[java]+=" openjdk-17-jdk-headless"
fi

if ! command -v npm >/dev/null; then
	packages[readers]+=" npm"
	packages[lint]+=" npm"
fi

missing=()
for purpose in "$@"; do
	for package in ${packages[$purpose]:?is not one of: ${!packages[*]}}; do
		# shellcheck disable=SC2016 # the braces are for dpkg-query
		status=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null) || true
		grep -qx installed <<<"$status" || missing+=("$package")
	done
done
((${#missing[@]})) || exit 0

if ! command -v apt-get >/dev/null; then
	echo "There is no apt here, so this assumes that you have the likes of: ${missing[*]}" >&2
	exit 0
fi

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
echo "Installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}"

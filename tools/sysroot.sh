#!/bin/bash
# Unpacks Debian's builds of lull's libraries for another architecture. apt gets a state of its
# own, so the system's stays as it is.
# Usage: tools/sysroot.sh ARCHITECTURE FOLDER
set -euo pipefail

folder=$(realpath --canonicalize-missing "$2")
apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o APT::Sandbox::User=root
	-o "Dir::State::Lists=$folder/apt" -o "Dir::Cache=$folder/apt" -o Dir::State::status=/dev/null)

[[ -e $folder/done ]] && exit
mkdir -p "$folder/apt/partial"
cd "$folder"
"${apt[@]}" update
"${apt[@]}" download libbpf-dev libelf-dev libevent-dev libjansson-dev libprotobuf-c-dev zlib1g-dev
for package in *.deb; do
	dpkg-deb --extract "$package" .
done
touch "done"

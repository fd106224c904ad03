#!/bin/sh
# Unpacks Debian's source packages of some numerical libraries into a folder, for tests/test_ports.py
# and bench/ports.py. It leaves apt's own settings alone.
set -eu
folder=${1:?usage: tools/fetch_ports.sh FOLDER}
mkdir -p "$folder/apt/lists/partial" "$folder/apt/cache" "$folder/apt/sources"
cd "$folder"

for list in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
    [ ! -f "$list" ] ||
        sed -e 's/^deb /deb-src /' -e 's/^Types: .*/Types: deb-src/' "$list" >"apt/sources/${list##*/}"
done
apt() {
    apt-get -qq -o Dir::Etc::sourcelist=/dev/null -o Dir::Etc::sourceparts="$PWD/apt/sources" \
        -o Dir::State::lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt/cache" "$@"
}
apt update
for package in gsl libcerf grace; do # Grace has a copy of Cephes
    apt source --download-only $package
    mkdir -p $package
    tar xf "$package"_*.orig.tar.?z -C $package --strip-components=1
done
rm -r apt ./*.dsc ./*.tar.*

#!/bin/sh
# Installs, on Debian or Ubuntu, whatever is missing for one purpose: build, python, test, toolchains,
# fuzz or lint.
set -eu
cd "$(dirname "$0")/.."
purpose=${1:-build}
case $purpose in
build | python | test | toolchains | fuzz | lint) ;;
*) echo "usage: $0 [build | python | test | toolchains | fuzz | lint]" >&2 && exit 2 ;;
esac

packages="gcc libc6-dev make cmake libdeflate-dev zlib1g-dev libzstd-dev liblz4-dev liblzma-dev libxxhash-dev
          libjansson-dev libprotobuf-c-dev libhwloc-dev opencl-c-headers pkg-config"
if [ "$purpose" = python ]; then
    packages="$packages python3-dev python3-venv"
elif [ "$purpose" = fuzz ]; then
    packages="$packages clang libclang-rt-dev llvm"
    tools/python.sh -c "" 2>/dev/null || packages="$packages python3-pytest python3-numpy"
elif [ "$purpose" != build ]; then
    packages="$packages libcmocka-dev libmpfr-dev libgmp-dev python3-dev"
    command -v mpicc >/dev/null || packages="$packages libopenmpi-dev openmpi-bin"
fi
if [ "$purpose" = test ]; then
    packages="$packages g++ clang pocl-opencl-icd oclgrind ocl-icd-libopencl1"
    packages="$packages libcurl4 openssl nginx-light xrootd-server xrootd-client"
    tools/python.sh -c "" 2>/dev/null ||
        packages="$packages python3-pytest python3-pytest-xdist python3-numpy"
    packages="$packages python3-venv git"
    # Ubuntu has Chromium only as a snap.
    if grep -qx ID=debian /etc/os-release; then packages="$packages chromium fonts-liberation"; fi
fi
if [ "$purpose" = toolchains ]; then
    packages="$packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross python3-pip"
    tools/python.sh -c "" 2>/dev/null || packages="$packages python3-pytest python3-numpy"
fi
if [ "$purpose" = lint ]; then
    packages="$packages git clang-format clang-tidy python3-venv"
fi

if ! command -v apt-get >/dev/null; then
    echo "There is no apt here, so nothing is installed. Debian calls what is needed:" $packages
    exit 0
fi

missing=
for package in $packages; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
        missing="$missing $package"
done

if [ -n "$missing" ]; then
    sudo=
    if [ "$(id -u)" != 0 ] && ! sudo=$(command -v sudo); then
        echo "Have root run: apt-get install$missing" >&2
        exit 1
    fi
    echo "Installing$missing"
    $sudo apt-get update -qq || true # one broken source need not stop the others
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi

# Other programs give Warpfold its data, and take its results. Debian lacks many of them, and tests
# without them are skipped.
if [ "$purpose" = test ] && ! cmp -s tests/requirements.txt .venv/requirements.txt; then
    echo "Installing the packages in tests/requirements.txt into .venv, which takes some minutes"
    /usr/bin/python3 -m venv .venv &&
        .venv/bin/pip install --quiet -r tests/requirements.txt &&
        cp tests/requirements.txt .venv/ ||
        echo "the packages in tests/requirements.txt could not be installed" >&2
fi

# Debian has no ruff.
if [ "$purpose" = lint ]; then
    PATH=$PWD/.venv/bin:$PATH
    if ! { ruff --version && mypy --version; } >/dev/null 2>&1; then
        /usr/bin/python3 -m venv .venv
        .venv/bin/pip install --quiet ruff mypy numpy
    fi
fi

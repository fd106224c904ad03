#!/bin/sh
# Tries the oldest compilers and NVRTCs that Warpfold supports, and aarch64 under qemu-user.
# Needs Debian or Ubuntu on x86-64, and micromamba. What it fetches and builds is kept in BUILD-toolchains.
set -eu
cd "$(dirname "$0")/.."
build=$(realpath "${1:-build}")
kept=$build-toolchains
check() { PYTHONPATH=tests tools/python.sh tests/toolchains.py "$@"; }

for version in 8 9; do
    [ -d "$kept/gcc$version" ] ||
        micromamba create -q -y -p "$kept/gcc$version" -c conda-forge "gcc_linux-64=$version"
    WARPFOLD_CC=$kept/gcc$version/bin/x86_64-conda-linux-gnu-gcc \
        check "gcc $version" "$build/warpfold" cpu
done

for version in 11.8.89 12.0.140; do
    [ -d "$kept/nvrtc$version" ] || tools/python.sh -m pip install -q --target "$kept/nvrtc$version" \
        "nvidia-cuda-nvrtc-cu${version%%.*}==$version"
    WARPFOLD_WHEELS=$kept/nvrtc$version/nvidia NEWEST_NVRTC=${version%%.*} \
        check "NVRTC $version" "$build/warpfold" cuda
done

# Debian's arm64 libraries are only unpacked, with an apt state of their own.
root=$kept/aarch64/root
if [ ! -d "$root" ]; then
    state=$kept/aarch64/apt
    mkdir -p "$state/lists/partial" "$state/debs" && : >"$state/status"
    apt="apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache=$state
         -o Dir::State=$state -o Dir::State::status=$state/status -o APT::Sandbox::User=$(id -un)"
    $apt update
    packages=$(sed -n 's/^require_library(LIBRARIES .* \(.*\))$/\1/p' CMakeLists.txt)
    (cd "$state/debs" && $apt download libhwloc-dev opencl-c-headers $($apt --simulate install \
        --no-install-recommends $packages | sed -n 's/^Inst \([^ ]*\).*/\1/p'))
    for deb in "$state"/debs/*.deb; do dpkg -x "$deb" "$root.part"; done
    find "$root.part" -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$root" {} \;
    mv "$root.part" "$root"
fi
cmake -S . -B "$kept/aarch64/build" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_FIND_ROOT_PATH="$root" \
    -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY \
    -DCMAKE_C_FLAGS="-isystem $root/usr/include/aarch64-linux-gnu" \
    -DWARPFOLD_TESTS=OFF -DWARPFOLD_MPI=OFF -DWARPFOLD_PYTHON=OFF >/dev/null
cmake --build "$kept/aarch64/build" --parallel "${2:-1}" --target warpfold >/dev/null
cat >"$kept/aarch64/warpfold" <<END
#!/bin/sh
WARPFOLD_CC=aarch64-linux-gnu-gcc exec qemu-aarch64 -L "$root" "$kept/aarch64/build/warpfold" "\$@"
END
chmod +x "$kept/aarch64/warpfold"
check aarch64 "$kept/aarch64/warpfold" reference cpu

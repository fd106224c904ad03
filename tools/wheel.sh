#!/bin/sh
# Builds a wheel with its libraries inside: wheel.sh [FOLDER]. Needs pip, auditwheel and patchelf.
#
# liblzma 5.8 unpacks NanoAOD half as fast again as the 5.4 of Debian 12. It is taken from
# $LZMA_PREFIX, or else from conda-forge with micromamba.
set -eu
folder=$(realpath -m "${1:-dist}")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

lzma=${LZMA_PREFIX:-$work/lzma}
[ -n "${LZMA_PREFIX:-}" ] ||
    micromamba create --yes --quiet --no-deps --prefix "$lzma" --channel conda-forge 'liblzma>=5.8'
[ -e "$lzma/lib/liblzma.so.5" ] || { echo "$lzma has no lib/liblzma.so.5" >&2 && exit 1; }

# Every liblzma 5 has the same interface, so it is enough that auditwheel finds this one first.
python3 -m pip wheel --quiet --no-deps --wheel-dir "$work/plain" .
LD_LIBRARY_PATH=$lzma/lib python3 -m auditwheel repair --wheel-dir "$folder" "$work"/plain/*.whl

#!/bin/sh
# Runs the unit tests and the end-to-end tests of a finished build: test.sh BUILD JOBS
set -eu
build=$(realpath "$1")
jobs=$2
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export WARPFOLD_BIN="$build/warpfold" WARPFOLD_CACHE="$scratch"
export WARPFOLD_TEST_CACHE="${WARPFOLD_TEST_CACHE:-$scratch}"

failed=0
(cd "$build" && ctest --output-on-failure --parallel "$jobs") || failed=1
workers=
# One more than there are cores, since many tests wait for a signal, a server or a timeout.
if tools/python.sh -c "import xdist" 2>/dev/null; then workers="-n $((jobs + 1)) --dist worksteal"; fi
tools/python.sh -m pytest -q $workers || failed=1
exit $failed

#!/bin/sh
# Runs a toy simulation on every usable device, and shows that all give the same bits.
set -eu
warpfold=$1
kernel=$(dirname "$0")/../examples/zmumu.wf
events=100000 # few enough for the reference interpreter

echo "\$ warpfold devices"
listing=$("$warpfold" devices)
echo "$listing"

printf '\n$ warpfold run examples/zmumu.wf -n %s\n' $events
"$warpfold" run "$kernel" -n $events --device cpu

printf '\nThe same events on each device:\n'
first=
for device in $(echo "$listing" | awk '/^[a-z]/ && $2 != "unavailable" { print $1 }'); do
    result=$("$warpfold" run "$kernel" -n $events --device "$device" --json)
    digest=$(echo "$result" | sed -n 's/.*"digest": *"\([0-9a-f]*\)".*/\1/p')
    seconds=$(echo "$result" | sed -n 's/.*"seconds": *\([0-9.e+-]*\).*/\1/p')
    LC_ALL=C printf '  %-10s digest %s  %8.3f s\n' "$device" "$digest" "$seconds"
    first=${first:-$digest}
    if [ -z "$digest" ] || [ "$digest" != "$first" ]; then
        echo "The digests differ, which is a bug in Warpfold." >&2
        exit 1
    fi
done
echo "Equal digests: every count, sum and bin has the same bits."

#!/usr/bin/env bash
# Links the inputs and the C++ runtime into one object that shows only shc_*, and archives that.
#   archive_posix.sh COMPILER OUTPUT LINKER_ARGUMENT...
set -euo pipefail
compiler=$1 output=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
object=$work/shadercache.o
# The system's libraries are left to the game's link.
mapfile -t inputs < <(printf '%s\n' "${@:3}" | grep -v '^-')

"$compiler" -r -nostdlib -no-pie -Wl,--force-group-allocation,--build-id=none \
  "${inputs[@]}" -l:libstdc++.a -o "$object"
# objcopy hides a symbol that the C++ runtime has marked as unique only once it is weak.
objcopy --wildcard --weaken-symbol='_Z*' "$object"
objcopy --wildcard --keep-global-symbol='shc_*' "$object"
rm -f "$output"
ar rcs "$output" "$object"

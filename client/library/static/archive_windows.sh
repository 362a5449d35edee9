#!/usr/bin/env bash
# Joins the inputs and the C++ runtime into one archive, and puts a prefix before every name but
# shc_*. No linker can join Windows' objects into one, in which the names could be hidden.
#   archive_windows.sh COMPILER OUTPUT LINKER_ARGUMENT...
set -euo pipefail
tools=x86_64-w64-mingw32
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$("$1" --target=$tools -print-file-name=libstdc++.a)" "$work/runtime.a"

{
  echo "create $work/all.a"
  # The system's libraries are left to the game's link, and the engine's objects are in its archive.
  printf '%s\n' "${@:3}" | grep -E '[.]a$|private_runtime' | awk '!seen[$0]++' |
    sed -E 's/^.*[.]a$/addlib &/; s/^.*[.]obj$/addmod &/'
  echo "addlib $work/runtime.a"
  echo save
} | $tools-ar -M

$tools-nm --extern-only --defined-only --just-symbols --quiet "$work/all.a" | grep -Ev '^(shc_|$)' | sort -u |
  sed 's/.*/& shadercache.&/' >"$work/symbols"
# A linker keeps only one of the sections that have the name of an inline function.
$tools-objdump --section-headers "$work/all.a" | awk '$2 ~ /^[.](text|bss|[rpx]?data)[$]/ { print $2 }' | sort -u |
  sed -E 's/^([^$]*[$])(.*)/& \1shadercache.\2/' >"$work/sections"
sed 's/ /=/; s/^/--rename-section=/' "$work/sections" >"$work/options"
sort -u "$work/symbols" "$work/sections" >"$work/names"
$tools-objcopy --redefine-syms="$work/names" "@$work/options" "$work/all.a" "$2"
python3 "$(dirname "$0")/any_comdat.py" "$2"

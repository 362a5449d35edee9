#!/usr/bin/env bash
# Links objects and archives, with the C++ runtime, into one object that shows only shc_*.
#   prelink.sh posix|windows COMPILER OUTPUT LINKER_ARGUMENT...
set -euo pipefail
os=$1 compiler=$2 output=$3
inputs=()
for argument in "${@:4}"; do
  # The system's libraries are left to the game's link.
  [[ $argument == -* ]] || inputs+=("$argument")
done
link=(-r -nostdlib "${inputs[@]}" -l:libstdc++.a -o "$output")

if [[ $os == windows ]]; then
  objcopy=x86_64-w64-mingw32-objcopy
  # LLD cannot do this for Windows.
  x86_64-w64-mingw32-g++-posix "${link[@]}" -T "$(dirname "$0")/prelink_windows.ld" \
    2> >(grep -v "duplicate section" >&2)
  # Each has taken over the mark of the first section in it, which would let a linker drop it.
  $objcopy --set-section-flags={.text=code\,readonly,.data=data,.{r,p,x}data=data\,readonly},alloc,load \
    --set-section-flags=.bss=alloc "$output" 2> >(grep -v 'warning: COMDAT' >&2)
else
  objcopy=objcopy
  "$compiler" "${link[@]}" -no-pie -Wl,--force-group-allocation,--build-id=none
  # objcopy hides a symbol that the C++ runtime has marked as unique only once it is weak.
  $objcopy --wildcard --weaken-symbol='_Z*' "$output"
fi
$objcopy --wildcard --keep-global-symbol='shc_*' "$output"

#!/usr/bin/env bash
# A cold run with verification off, against spirv-opt -O and spirv-val under xargs -P, on the
# modules that both accept. Our time includes starting the daemon.
set -euo pipefail
# shellcheck source=test/bench/common.sh
source "$(dirname "$0")/common.sh"
rounds=5

start_daemon --device none
shadercache stats | grep '^toolchain'
spirv-opt --version | head -n 1
mkdir "$work/in" "$work/peer"
count=0
while IFS= read -r -d '' module; do
  if { spirv-opt -O "$module" -o "$work/one.spv" && spirv-val "$work/one.spv" &&
    shadercache compile "$module" -o "$work/one.spv" --verify off; } >/dev/null 2>&1; then
    cp "$module" "$work/in/$((count += 1)).spv"
  fi
done < <(find "$corpus" -name '*.spv' -print0)
stop_daemon

# Two rounds of xargs, so that the peer pays for no shell.
peer() {
  seq "$count" | xargs -P "$(nproc)" -I {} spirv-opt -O "$work/in/{}.spv" -o "$work/peer/{}.spv"
  seq "$count" | xargs -P "$(nproc)" -I {} spirv-val "$work/peer/{}.spv"
}
ours() {
  start_daemon
  shadercache compile "$work/in" -o "$work/ours" --verify off >/dev/null
}
for ((round = 0; round < rounds; ++round)); do
  timed peer
  echo "$seconds" >>"$work/peer.times"
  timed ours
  echo "$seconds" >>"$work/ours.times"
  stop_daemon
done

median() { sort -g "$1" | sed -n "$((rounds / 2 + 1))p"; }
awk -v count="$count" -v cores="$(nproc)" -v rounds="$rounds" \
  -v peer="$(median "$work/peer.times")" -v ours="$(median "$work/ours.times")" 'BEGIN {
    printf "%d modules on %d cores, median of %d\n", count, cores, rounds
    printf "spirv-opt and spirv-val  %.2f s\n", peer
    printf "shadercache              %.2f s, %.2f times as fast\n", ours, peer / ours
  }'

#!/usr/bin/env bash
# Misses with default settings, against spirv-opt -O and spirv-val, on the modules of a folder that
# both accept: all at once under xargs -P, and then one at a time. Arguments go to the daemon.
set -euo pipefail
# shellcheck source=test/bench/common.sh
source "$(dirname "$0")/common.sh"
rounds=5
most_alone=48

start_daemon --device none "$@"
spirv-opt --version | head -n 1
mkdir "$work/in" "$work/peer"
count=0
while IFS= read -r -d '' module; do
  if { spirv-opt -O "$module" -o "$work/one.spv" && spirv-val "$work/one.spv" &&
    shadercache compile "$module" -o "$work/one.spv"; } >/dev/null 2>&1; then
    cp "$module" "$work/in/$((count += 1)).spv"
  fi
done < <(find "$corpus" -name '*.spv' -print0 | sort -z)
stop_daemon

# Two rounds of xargs, so that the peer pays for no shell.
peer() {
  seq "$count" | xargs -P "$(nproc)" -I {} spirv-opt -O "$work/in/{}.spv" -o "$work/peer/{}.spv"
  seq "$count" | xargs -P "$(nproc)" -I {} spirv-val "$work/peer/{}.spv"
}
peer_alone() { spirv-opt -O "$1" -o "$work/one.spv" && spirv-val "$work/one.spv"; }
ours() { shadercache compile "$1" -o "$2" >/dev/null; }
record() { timed "${@:2}" && echo "$seconds" >>"$work/$1.times"; }
median() { sort -g "$work/$1.times" | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }
bytes() { cat "$work/$1"/*.spv | wc -c; }

for ((round = 1; round <= rounds; ++round)); do
  record peer peer
  record start start_daemon "$@"
  record ours ours "$work/in" "$work/ours"
  if ((round == rounds)); then
    record checks await_checks
    shadercache stats | grep -E '^(device|toolchain|verdicts|smoke|audits)'
  fi
  stop_daemon
done

# The device's checks of earlier misses run meanwhile, as they would.
start_daemon "$@"
for ((i = 1; i <= count; i += (count + most_alone - 1) / most_alone)); do
  record peer_alone peer_alone "$work/in/$i.spv"
  record ours_alone ours "$work/in/$i.spv" "$work/one.spv"
done
paste "$work/ours_alone.times" "$work/peer_alone.times" | awk '{ print $1 / $2 }' >"$work/ratio.times"

awk -v count="$count" -v cores="$(nproc)" -v rounds="$rounds" -v peer="$(median peer)" \
  -v ours="$(median ours)" -v start="$(median start)" -v checks="$(median checks)" \
  -v peer_alone="$(median peer_alone)" -v ours_alone="$(median ours_alone)" \
  -v ratio="$(median ratio)" -v worst="$(sort -g "$work/ratio.times" | tail -n 1)" \
  -v our_bytes="$(bytes ours)" -v peer_bytes="$(bytes peer)" 'BEGIN {
    printf "%d modules on %d cores, median of %d\n", count, cores, rounds
    printf "spirv-opt and spirv-val   %.2f s\n", peer
    printf "shadercache               %.2f s, %.2f times as fast\n", ours, peer / ours
    printf "with the daemon'\''s start   %.2f s, %.2f times as fast\n", ours + start, peer / (ours + start)
    printf "the checks on the device  end %.1f s later\n", checks
    printf "one miss                  %.1f ms against %.1f; a median of %.2f times, and at worst %.2f\n",
      1000 * ours_alone, 1000 * peer_alone, ratio, worst
    printf "what is served            %+.1f%% of the size\n", 100 * (our_bytes / peer_bytes - 1)
  }'

#!/usr/bin/env bash
# Times a compiler alone against the launcher, cold and warm, with one process for each vertex,
# fragment and compute shader of the corpus that the compiler builds. The ways take turns by folder.
#   SHADERCACHE_CORPUS=FOLDER test/bench/launcher.sh glslc -O
set -euo pipefail
# shellcheck source=test/bench/common.sh
source "$(dirname "$0")/common.sh"

compiler=("$(command -v "${1:?name a compiler, with its arguments}")" "${@:2}")
export XDG_CACHE_HOME=$work/cache
start_daemon --compiler "${compiler[0]}"
await_checks

build() { for shader in "${shaders[@]}"; do "$@" "$shader" -o "$work/out" >/dev/null 2>&1; done; }

mapfile -d '' folders < <(find "$corpus" -type d -print0)
for folder in "${folders[@]}"; do
  shaders=()
  for shader in "$folder"/*.{vert,frag,comp}; do
    if [[ -f $shader ]] && "${compiler[@]}" "$shader" -o "$work/out" >/dev/null 2>&1; then shaders+=("$shader"); fi
  done
  timed build "${compiler[@]}"
  line="${#shaders[@]} $seconds"
  for _ in cold warm; do
    timed build shadercache "${compiler[@]}"
    line+=" $seconds"
  done
  echo "$line"
done | awk '$1 > 0 { count += $1; alone += $2; cold += $3; warm += $4 } END {
  row = "%-34s %-58s %-14s %s\n"
  printf "%d shaders; the compiler alone takes %.1f ms for each\n", count, 1000 * alone / count
  figure = sprintf("%.1f ms: %.2f times as long", 1000 * cold / count, cold / alone)
  printf row, "A cold build", figure, "<= 1.2x", (cold <= 1.2 * alone ? "met" : "MISSED")
  figure = sprintf("%.2f ms: %.1f times as fast", 1000 * warm / count, alone / warm)
  printf row, "A hit", figure, ">= 10x", (alone >= 10 * warm ? "met" : "MISSED")
}'
shadercache stats | grep -E '^ *(requests|uncached|verdicts)'

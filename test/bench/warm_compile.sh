#!/usr/bin/env bash
# Times `shadercache compile` of the corpus's SPIR-V, all of it cached, against hashing and copying the
# same files. Both write to a new folder.
set -euo pipefail
# shellcheck source=test/bench/common.sh
source "$(dirname "$0")/common.sh"

mkdir "$work/in"
(cd "$corpus" && find . -name '*.spv' -exec cp --parents -t "$work/in" {} +)
mapfile -d '' files < <(find "$work/in" -type f -print0)
start_daemon --device none

ours() { shadercache compile "$work/in" -o "$1" >/dev/null 2>&1 || (($? == 1)); }
theirs() { sha256sum "${files[@]}" >/dev/null && cp -r "$work/in" "$1"; }
median() { sort -n "$1" | awk '{ all[NR] = $1 } END { print all[(NR + 1) / 2] * 1000 }'; }

ours "$work/first"
for round in {1..21}; do
  for way in ours theirs; do
    timed "$way" "$work/$way.$round"
    echo "$seconds" >>"$work/$way"
  done
done
awk -v ours="$(median "$work/ours")" -v theirs="$(median "$work/theirs")" 'BEGIN {
  figure = sprintf("%.0f ms; sha256sum and cp -r %.0f ms: %.2f times", ours, theirs, ours / theirs)
  printf "%-34s %-58s %-14s %s\n", "A warm compile", figure, "<= 1x", ours <= theirs ? "met" : "MISSED"
}'

# One process for one hit, as a build system runs it.
one=${files[0]}
shadercache compile "$one" -o "$work/one" >/dev/null
hyperfine --shell=none --style=none --warmup=50 --runs=1000 --export-json="$work/times" \
  "shadercache compile '$one' -o $work/one" "cp '$one' $work/copy" 2>/dev/null
jq -r '.results | map(.median * 1000) | @tsv' "$work/times" | awk '{
  figure = sprintf("%.2f ms; cp %.2f ms: %.2f times", $1, $2, $1 / $2)
  printf "%-34s %-58s %-14s %s\n", "One process for a hit", figure, "<= 1.5x", $1 <= 1.5 * $2 ? "met" : "MISSED"
}'

#!/usr/bin/env bash
# Sends the corpus's SPIR-V through an empty daemon with verification on, and prints the verdicts and the
# rate. Arguments go to the daemon, and the words of COMPILE_WITH to `shadercache compile`.
# If LINES_TO names a file, each shader's JSON line is kept there.
# With WARM=1 the workers open their devices before the clock starts, as in a daemon that has been up.
set -euo pipefail
# shellcheck source=test/bench/common.sh
source "$(dirname "$0")/common.sh"
lines=${LINES_TO:-$work/lines}
read -ra options <<<"${COMPILE_WITH:-}"

start_daemon "$@"
if [[ ${WARM:-} == 1 ]]; then
  module=$(find "$corpus" -name '*.vert.spv' -print -quit)
  seq $((2 * $(nproc))) | xargs -P 0 -I {} shadercache verify "$module" "$module" >/dev/null || true
fi
mapfile -d '' modules < <(find "$corpus" -name '*.spv' -print0)
compile() {
  shadercache compile "${modules[@]}" "${options[@]}" -o "$work/out" --json --details >"$lines" || (($? == 1))
}
timed compile
shadercache stats | grep -E '^(device|toolchain|workers)'
shadercache stats --json | grep -o '"validation_messages":[0-9]*'

awk -v seconds="$seconds" '
  function share(part, whole) { return sprintf("%d (%.1f%%)", part, 100 * part / whole) }
  !match($0, /"verdict":"[a-z]+"/) { ++refused; next }
  {
    verdict = substr($0, RSTART + 11, RLENGTH - 12)
    ++served
    if (match($0, /"micros":[0-9]+/)) verifying += substr($0, RSTART + 9, RLENGTH - 9)
    if (match($0, /"driver_micros":[0-9]+/)) compiling += substr($0, RSTART + 16, RLENGTH - 16)
    if (match($0, /"blocks":[0-9]+/)) blocks += substr($0, RSTART + 9, RLENGTH - 9)
    if (match($0, /"blocks_covered":[0-9]+/)) covered += substr($0, RSTART + 17, RLENGTH - 17)
    ++all[verdict]
    if ($0 ~ /"stage":"STAGE_(VERTEX|FRAGMENT|COMPUTE)"/) { ++classic_served; ++classic[verdict] }
  }
  END {
    printf "%d served and %d refused in %.1f s: %.1f shaders a second\n", served, refused, seconds, served / seconds
    printf "%.1f%% of the blocks ran; the driver compiled for %.1f%% of the time spent verifying\n",
      100 * covered / blocks, 100 * compiling / verifying
    printf "%-14s%-16s%s\n", "", "all stages", "vertex, fragment, compute"
    split("verified fallback inconclusive unsupported", order)
    for (i = 1; i <= 4; ++i)
      printf "%-14s%-16s%s\n", order[i], share(all[order[i]], served), share(classic[order[i]], classic_served)
  }' "$lines"

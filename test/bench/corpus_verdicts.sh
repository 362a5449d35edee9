#!/usr/bin/env bash
# Sends the corpus's SPIR-V through an empty daemon, and prints the verdicts, what the proofs took,
# and what the device then found. Arguments go to the daemon, and the words of COMPILE_WITH to
# `shadercache compile`. If LINES_TO names a file, each shader's JSON line is kept there.
set -euo pipefail
# shellcheck source=test/bench/common.sh
source "$(dirname "$0")/common.sh"
lines=${LINES_TO:-$work/lines}
read -ra options <<<"${COMPILE_WITH:-}"

start_daemon "$@"
mapfile -d '' modules < <(find "$corpus" -name '*.spv' -print0)
compile() {
  shadercache compile "${modules[@]}" "${options[@]}" -o "$work/out" --json --details >"$lines" || (($? == 1))
}
timed compile

awk -v seconds="$seconds" '
  function number(name) {
    return match($0, "\"" name "\":[0-9]+") ? substr($0, RSTART + length(name) + 3, RLENGTH - length(name) - 3) : 0
  }
  !match($0, /"verdict":"[a-z]+"/) { ++refused; next }
  {
    verdict = substr($0, RSTART + 11, RLENGTH - 12)
    ++served
    ++all[verdict]
    if ($0 !~ /"unchanged":true/) { ++changed; ++of_changed[verdict] }
    compiling += number("compile_micros")
    proving += number("micros")
  }
  END {
    printf "%d served and %d refused in %.1f s: %.0f shaders a second\n", served, refused, seconds, served / seconds
    printf "proving took %.2f s, beside %.2f s for all else\n", proving / 1e6, compiling / 1e6
    printf "%-14s%-8s%s\n", "", "all", "of the " changed " that the optimiser changed"
    split("verified fallback inconclusive unsupported", order)
    for (i = 1; i <= 4; ++i)
      printf "%-14s%-8d%d (%.1f%%)\n", order[i], all[order[i]], of_changed[order[i]], 100 * of_changed[order[i]] / changed
  }' "$lines"

timed await_checks
echo "the checks on the device ended $seconds s later"
shadercache stats | grep -E '^(device|toolchain|workers|smoke|side)'
shadercache stats --json | grep -o '"validation_messages":[0-9]*'

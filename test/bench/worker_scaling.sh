#!/usr/bin/env bash
# Pre-warms the corpus's SPIR-V into an empty store with 1, 2, 4, 8 and 16 workers, and waits for the
# checks on the device. Arguments go to the daemon.
set -euo pipefail
# shellcheck source=test/bench/common.sh
source "$(dirname "$0")/common.sh"
mapfile -d '' modules < <(find "$corpus" -name '*.spv' -print0)

prewarm() { shadercache prewarm "${modules[@]}" >/dev/null 2>&1 || (($? == 1)); }
echo "workers, then shaders a second proved and smoke-tested"
for workers in 1 2 4 8 16; do
  start_daemon --workers "$workers" "$@"
  printf '%2d' "$workers"
  for step in prewarm await_checks; do
    timed "$step"
    awk -v count="${#modules[@]}" -v seconds="$seconds" 'BEGIN { printf "%10.1f", count / seconds }'
  done
  echo
  ((workers < 16)) || shadercache stats | grep '^device'
  stop_daemon
done

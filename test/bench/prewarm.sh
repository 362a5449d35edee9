#!/usr/bin/env bash
# Pre-warms 10,000, 100,000 and again 10,000 distinct shaders, with verification off. Each job runs
# into an empty store, and then a second time. Needs GNU time. Arguments go to the daemon.
set -euo pipefail
# shellcheck source=test/bench/common.sh
source "$(dirname "$0")/common.sh"

# The modules that are served, less the few large ones that would take most of the time.
start_daemon --device none
mkdir "$work/modules"
count=0
while IFS= read -r -d '' module; do
  if shadercache compile "$module" -o "$work/one.spv" --verify off >/dev/null 2>&1; then
    cp "$module" "$work/modules/$((count += 1)).spv"
  fi
done < <(find "$corpus" -name '*.spv' -size -17k -print0)
stop_daemon

prewarm() { /usr/bin/time -f %M -o "$work/peak" shadercache prewarm "$work/in" --verify off 2>/dev/null; }
# The smaller job is short, so it runs on both sides of the larger, to show the machine's own drift.
for count in 10000 100000 10000; do
  rm -rf "$work/in"
  "$(dirname "$0")/vary_constants.py" "$work/modules" "$work/in" "$count"
  start_daemon --device none "$@"
  for run in first second; do
    timed prewarm
    awk -v run="$run" -v count="$count" -v seconds="$seconds" -v client="$(<"$work/peak")" '/VmHWM/ {
      printf "  %s run: %.1f s, %.0f a second; at their peaks, the client %.0f MiB and the daemon %.0f MiB\n",
        run, seconds, count / seconds, client / 1024, $2 / 1024
    }' "/proc/$daemon/status"
  done
  shadercache stats | grep '^store'
  stop_daemon
done

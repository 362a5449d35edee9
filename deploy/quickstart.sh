#!/usr/bin/env bash
# From a fresh Debian 12 or 13 to a daemon that has served the example shaders twice.
set -euo pipefail
cd "$(dirname "$0")/.."
deploy/setup.sh
# shellcheck source=deploy/env.sh
source deploy/env.sh

work=build/quickstart
rm -rf "$work"
mkdir -p "$work"
mkfifo "$work/ready"
shadercached --data "$work/data" --listen 127.0.0.1:0 --find-toolchain >"$work/ready" 2>"$work/log" &
daemon=$!
trap 'kill "$daemon" 2>/dev/null && wait "$daemon"' EXIT
if ! read -r _ grpc _ <"$work/ready"; then
  cat "$work/log" >&2
  exit 1
fi
export SHADERCACHE_SERVER=${grpc#grpc=}

show() {
  printf '\n# %s\n$ %s\n' "$1" "${*:2}"
  "${@:2}"
}

show "All miss. Each is proved; spirv-opt's record_scan is not, so the pass at fault is left out." \
  shadercache compile build/examples -o "$work/out"
show "Now all hit." \
  shadercache compile build/examples -o "$work/out"
spirv-opt -O build/examples/record_scan.comp.spv -o "$work/stock.spv"
show "What plain spirv-opt -O makes of record_scan is valid, and the GPU shows it to be wrong." \
  shadercache verify build/examples/record_scan.comp.spv "$work/stock.spv" || (($? == 1 || $? == 3))
show "What shadercache served is proved right, for every input." \
  shadercache verify build/examples/record_scan.comp.spv "$work/out/record_scan.comp.spv"
show "The daemon's view." \
  shadercache stats

cat <<'EOF'

Now with shaders of your own; the command starts a daemon by itself:
  source deploy/env.sh
  shadercache compile path/to/shaders -o optimised
EOF

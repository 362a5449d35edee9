# shellcheck shell=bash
# What the benchmarks share. They use the programs on the PATH, and the corpus that
# SHADERCACHE_CORPUS names.
corpus=${SHADERCACHE_CORPUS:?set SHADERCACHE_CORPUS to a folder of SPIR-V files}
[[ -d $corpus/corpus ]] && corpus=$corpus/corpus
work=$(mktemp -d)
daemon=
export SHADERCACHE_SERVER=unix:$work/socket
mkfifo "$work/ready"

# On an empty store. Its arguments go to the daemon.
start_daemon() {
  rm -rf "$work/data"
  shadercached --data "$work/data" --listen "$SHADERCACHE_SERVER" "$@" >"$work/ready" 2>"$work/log" &
  daemon=$!
  read -r _ <"$work/ready" || { cat "$work/log" >&2 && exit 1; }
}

stop_daemon() {
  [[ -z $daemon ]] || { kill "$daemon" && wait "$daemon"; }
  daemon=
}
trap 'stop_daemon; rm -rf "$work"' EXIT

# Runs a command, and sets `seconds` to how long it took.
timed() {
  local start=${EPOCHREALTIME/[.,]/}
  "$@"
  # shellcheck disable=SC2034 # The benchmarks read it.
  seconds=$(awk -v micros=$((${EPOCHREALTIME/[.,]/} - start)) 'BEGIN { print micros / 1e6 }')
}

# Until the device has smoke-tested and audited all that it is to.
await_checks() {
  while [[ $(shadercache stats --json) =~ \"smoke_tests_waiting\":[1-9] ]]; do sleep 0.05; done
}

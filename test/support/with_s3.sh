#!/usr/bin/env bash
# Runs a command beside one SeaweedFS, which all the tests that it starts then share.
#   test/support/with_s3.sh COMMAND...
set -euo pipefail
[[ -n ${SHADERCACHE_CLUSTER_SERVERS:-} ]] || exec "$@"

# Below the ports that tests pick for themselves.
port=$((2000 + RANDOM % 7000))
while grep -qE "^ *[0-9]+: \w+:($(printf '%04X|' $(seq $port $((port + 7))))0000) " /proc/net/tcp; do
  port=$((2000 + RANDOM % 7000))
done
folder=$(mktemp -d)
PATH=$PATH:$SHADERCACHE_CLUSTER_SERVERS AWS_ACCESS_KEY_ID=tester AWS_SECRET_ACCESS_KEY=tester-secret \
  "$(dirname "$0")/../../deploy/s3_server.sh" "$folder" "$port" >"$folder/log" 2>&1 &
server=$!

finish() {
  if kill -KILL "$server" 2>/dev/null; then
    wait "$server" 2>/dev/null || true
  else
    echo "SeaweedFS ended before the tests did:" >&2
    tail "$folder/log" >&2
  fi
  rm -rf "$folder"
}
trap finish EXIT
SHADERCACHE_TEST_S3_PORT=$port "$@"

#!/usr/bin/env bash
# Times hits beside Redis on loopback, and then in a network namespace whose loopback is limited to
# 1 Gbit/s.
set -euo pipefail
bench=$(dirname "$0")/../../build/bin/redis-bench
echo Loopback
"$bench"
echo "1 Gbit/s"
# shellcheck disable=SC2016
unshare --map-root-user --net sh -ec '
  ip link set lo up mtu 1500
  tc qdisc add dev lo root tbf rate 1gbit burst 128kb latency 50ms
  exec "$0" limited' "$bench"

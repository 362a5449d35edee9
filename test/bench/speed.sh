#!/usr/bin/env bash
# Every way of getting a cached shader, each beside its peer and its target. The programs are those
# that `deploy/setup.sh --with-tests` builds.
set -euo pipefail
"$(dirname "$0")/beside_redis.sh"
daemon-bench
nearby-bench
"$(dirname "$0")/warm_compile.sh"
driver-cache-bench

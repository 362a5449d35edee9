#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Arguments go to ctest: -R Store, say.
# Tests that need the newer tools, or one of the folders below, skip without them; under CI that fails.
set -euo pipefail
cd "$(dirname "$0")/.."
for folder in SHADERCACHE_CORPUS SHADERCACHE_DXC SHADERCACHE_GAME_SIZE; do
  [[ -z ${!folder:-} ]] || printf -v "$folder" %s "$(cd "$OLDPWD" && realpath "${!folder}")"
done
deploy/setup.sh --with-tests
# shellcheck source=deploy/env.sh
source deploy/env.sh

# A daemon's background checks run at niceness 19, so tests at 0 would starve those of their neighbours.
renice 18 -p $$ >/dev/null || true
# CMakeLists.txt says why there are two slots to a core.
test/support/with_s3.sh ctest --test-dir build --parallel $((2 * $(nproc))) --output-on-failure \
  --no-tests=error "$@" | tee build/ctest.log
# CTest does not see a skip inside a program that it runs as one test.
if [[ ${CI:-} == true ]] &&
  grep -E '\(Skipped\)|^\[  SKIPPED \]|^OK \(skipped=' build/ctest.log build/Testing/Temporary/LastTest.log; then
  echo "Under CI no test may skip." >&2
  exit 1
fi

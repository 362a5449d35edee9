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

ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error "$@" |
  tee build/ctest.log
if [[ ${CI:-} == true ]] && grep -q '(Skipped)' build/ctest.log; then
  echo "Under CI no test may skip." >&2
  exit 1
fi

#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Arguments go to ctest: -R Store, say.
# Tests that need SHADERCACHE_CORPUS or the newer tools skip without them; under CI that fails.
set -euo pipefail
cd "$(dirname "$0")/.."
[[ -z ${SHADERCACHE_CORPUS:-} ]] || SHADERCACHE_CORPUS=$(cd "$OLDPWD" && realpath "$SHADERCACHE_CORPUS")
deploy/setup.sh --with-tests
# shellcheck source=deploy/env.sh
source deploy/env.sh

ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error "$@" |
  tee build/ctest.log
if [[ ${CI:-} == true ]] && grep -q '(Skipped)' build/ctest.log; then
  echo "Under CI no test may skip." >&2
  exit 1
fi

#!/usr/bin/env bash
# The formatter and every linter, after `deploy/setup.sh --with-tests --with-lint`.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files -z --cached --others --exclude-standard "$@"; }
files '*.c' '*.cc' '*.h' '*.hpp' '*.proto' ':!test/compatibility/v*' | xargs -0 clang-format-19 --dry-run -Werror
files '*.sh' .ci/run 'deploy/debian/p*' | xargs -0 shellcheck
files '*.bash' | xargs -0 shellcheck --shell=bash
files '*.zsh' | xargs -0 -n 1 zsh -n
files '*.py' | xargs -0 /usr/bin/python3 -m flake8
files '*.py' ':!test/*_test.py' ':!test/support' ':!test/bench' | MYPYPATH=build/generated/python xargs -0 /usr/bin/python3 -m mypy
(
  export CONDA_PREFIX=$PWD/.tools/lint PATH=$PWD/.tools/lint/bin:$PATH
  S3_SECRET=any VALKEY_PASSWORD=any docker-compose -f deploy/docker/compose.yaml config --quiet
  cd server/web
  biome ci --error-on-warnings
  tsc
)

/usr/bin/python3 test/tidy.py
echo "Lint is clean."

#!/usr/bin/env bash
# Builds everything under ASan with UBSan, or under TSan, and runs the tests. Further arguments go
# to ctest. A report from any process fails the run, also from a worker whose death a test outlives.
#   test/sanitize.sh asan|tsan [ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."
sanitizer=${1:?say asan or tsan}
for folder in SHADERCACHE_CORPUS SHADERCACHE_DXC SHADERCACHE_GAME_SIZE; do
  [[ -z ${!folder:-} ]] || printf -v "$folder" %s "$(cd "$OLDPWD" && realpath "${!folder}")"
done
deploy/setup.sh --with-tests --with-sanitizers
cmake --preset "$sanitizer" >/dev/null
cmake --build "build/$sanitizer" --parallel "$(nproc)"
# shellcheck source=deploy/env.sh
source deploy/env.sh

# Workers may write nowhere else.
reports=$(mktemp -d)
# Tests crash workers on purpose, and expect the signal.
options="log_path=$reports/report log_exe_name=1 handle_segv=0 external_symbolizer_path=/usr/bin/llvm-symbolizer-19"
export ASAN_OPTIONS=$options UBSAN_OPTIONS="$options print_stacktrace=1"
export LSAN_OPTIONS="suppressions='$PWD/test/support/leaks.supp' print_suppressions=0"
# Debian's libraries are not instrumented, so TSan cannot see how they synchronise.
export TSAN_OPTIONS="$options ignore_noninstrumented_modules=1 suppressions='$PWD/test/support/races.supp'"

# These package the build, or load it into programs that have no sanitizer.
unfit='^PackageTest|^ArchiveTest|^deploy/debian|^compatibility/promises|Vkcube'
# A sanitizer's own memory is past this one's limit.
unfit+='|TheMemoryLimitGivesAFallback'
wanted=.
if [[ $sanitizer == tsan ]]; then
  # The suites that work with threads; the compiler has one to a process.
  wanted=$(sed -n 's/^TEST[_FP]*(\(\w*\),.*/^\1[.]/p' test/{client,server,storage}/*_test.cc \
    test/end_to_end/{access,backup,command,daemon,faults,fleet_farm,load,monitoring}_test.cc \
    test/end_to_end/{prewarm,protocol,shared_tier,upkeep,worker_faults}_test.cc | sort -u | paste -sd '|')
  wanted+='|EndsAChildThatHasOnlyJustStarted|^server-tests|^storage-tests|^file-format-tests'
fi
status=0
test/support/with_s3.sh ctest --test-dir "build/$sanitizer" --parallel "$(nproc)" --output-on-failure \
  --no-tests=error --tests-regex "$wanted" --exclude-regex "$unfit" "${@:2}" || status=$?
find "$reports" -type f -empty -delete
if ! rmdir "$reports" 2>/dev/null; then
  grep -r '^SUMMARY' "$reports" >&2 || true
  echo "The sanitizer's reports are in $reports." >&2
  exit 1
fi
exit "$status"

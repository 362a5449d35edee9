#include "compiler/pipeline/culprit_search.h"

#include "base/status_macros.h"
#include "compiler/pipeline/run_passes.h"

namespace shadercache {

absl::StatusOr<SearchResult> FindCulprit(
    const Passes& passes, int max_steps,
    const std::function<absl::StatusOr<bool>(const Passes&)>& is_good) {
  SearchResult result;
  for (Passes list = passes; !list.empty();) {
    const auto start = [&](size_t length) { return Passes(list.begin(), list.begin() + length); };
    size_t good = 0;
    size_t bad = list.size();
    while (bad - good > 1) {
      if (max_steps-- == 0) return result;
      const size_t middle = (good + bad) / 2;
      ASSIGN_OR_RETURN(const bool passed, is_good(start(middle)));
      (passed ? good : bad) = middle;
      if (good > result.passing.size()) result.passing = start(good);
    }
    if (result.failing.empty()) result.failing = start(bad);
    list = Without(list, {PassName(list[good])});
    if (list.empty() || max_steps-- == 0) break;
    ASSIGN_OR_RETURN(const bool passed, is_good(list));
    if (passed) return SearchResult{result.failing, list};
  }
  return result;
}

}  // namespace shadercache

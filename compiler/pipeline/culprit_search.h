#pragma once

#include <functional>

#include <absl/status/statusor.h>

#include "compiler/toolchain/toolchain.h"

namespace shadercache {

/// Enough to bisect a stock recipe three times.
inline constexpr int kMaxSearchSteps = 21;

struct SearchResult {
  /// The shortest start of the list that fails. Its last pass is the culprit. Empty if the steps
  /// ran out first.
  Passes failing;
  /// The best list found that passes: all but the passes at fault, or else the longest start that
  /// is known to be good. It may be empty.
  Passes passing;
};

/// Bisects a list of passes that is known to fail, leaves the culprit out wherever it occurs, and
/// goes on while the rest fails too. Asks `is_good` at most `max_steps` times, and fails if that
/// does.
absl::StatusOr<SearchResult> FindCulprit(
    const Passes& passes, int max_steps,
    const std::function<absl::StatusOr<bool>(const Passes&)>& is_good);

}  // namespace shadercache

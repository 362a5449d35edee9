#pragma once

#include <absl/status/statusor.h>

#include <span>

#include "compiler/verifier/instrument/harness.h"
#include "compiler/verifier/instrument/instrument.h"
#include "compiler/verifier/trials/state.h"

namespace shadercache::verifier {

/// Runs the instrumented copies of one plan.
class Runner {
 public:
  virtual ~Runner() = default;
  virtual uint64_t heap_address() const = 0;
  /// Returns each trial's results.
  virtual absl::StatusOr<std::vector<State>> Run(Copy copy, std::span<const Trial> trials) = 0;
};

inline bool IsMarked(const Plan& plan, const State& results, uint32_t mark) {
  return (results[plan.marks.offset - plan.results_offset + mark / 8] >> mark % 8 & 1) != 0;
}

/// Whether a loop ran out of its budget.
inline bool IsSpent(const Plan& plan, const State& results) {
  return IsMarked(plan, results, Harness::kSpentMark);
}

}  // namespace shadercache::verifier

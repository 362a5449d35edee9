#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/verifier/instrument/instrument.h"
#include "compiler/verifier/trials/state.h"
#include "shadercache/v1/report.pb.h"

namespace shadercache::verifier {

struct Finding {
  v1::Outcome outcome;
  std::string reason;
};

/// Runs the instrumented copies of one plan.
class Runner {
 public:
  virtual ~Runner() = default;
  virtual uint64_t heap_address() const = 0;
  /// Returns each trial's results.
  virtual absl::StatusOr<std::vector<State>> Run(Copy copy, std::span<const Trial> trials) = 0;
};

struct CampaignSettings {
  uint64_t seed = 0;
  /// The two modules are the same, so only one runs.
  bool smoke_test = false;
};

/// Tries inputs for as long as they reach new blocks of the reference, looks into every mismatch,
/// and adds its figures to `totals`. Fails as `runner` does.
absl::StatusOr<Finding> RunCampaign(const Plan& plan, Runner& runner,
                                    const CampaignSettings& settings, v1::Check& totals);

}  // namespace shadercache::verifier

#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "compiler/verifier/instrument/instrument.h"
#include "compiler/verifier/trials/evidence.h"
#include "compiler/verifier/trials/runner.h"
#include "shadercache/v1/report.pb.h"

namespace shadercache::verifier {

struct Finding {
  v1::Outcome outcome;
  std::string reason;
};

struct CampaignSettings {
  uint64_t seed = 0;
  /// If set, it gains the files on a difference in values.
  Files* evidence = nullptr;
};

/// What the campaigns on one entry point have found, at whatever specialization.
struct Tally {
  /// For each block of the reference, how many compared trials ran it.
  std::vector<uint32_t> runs;
  uint32_t compared = 0;
  uint32_t dropped = 0;
  uint64_t evidence = 0;
  /// See `Comparison::jumped`.
  bool jumped = false;
  absl::Duration driver_time;

  uint32_t covered() const { return runs.size() - std::ranges::count(runs, 0); }
};

/// Tries inputs for as long as they reach new blocks of the reference, looks into every mismatch,
/// and adds to `tally`. Fails as `runner` does.
absl::StatusOr<Finding> RunCampaign(const Plan& plan, Runner& runner,
                                    const CampaignSettings& settings, Tally& tally);

}  // namespace shadercache::verifier

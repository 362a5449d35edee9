#include "compiler/verifier/trials/campaign.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "compiler/verifier/instrument/harness.h"
#include "compiler/verifier/trials/comparison.h"
#include "compiler/verifier/trials/inputs.h"
#include "compiler/verifier/trials/random.h"
#include "proto/status_macros.h"

namespace shadercache::verifier {
namespace {

constexpr uint32_t kTrialsInRound = kThemedTrials;
constexpr uint32_t kMaxRounds = 8;
// Rounds that may find no new block before the search ends.
constexpr uint32_t kPatience = 2;
constexpr uint32_t kReruns = 4;
constexpr uint32_t kNudges = 6;
constexpr uint32_t kJitters = 12;

struct Effort {
  uint32_t loop_budget;
  uint32_t invocations;
};
constexpr Effort kWide = {512, kInvocations};
// For shaders whose loops are long by design. Lavapipe itself gives up at 65,535 iterations.
constexpr Effort kDeep = {24'576, 64};

// The same inputs with other choices, of which the top bit alternates.
std::vector<Trial> Variations(const Trial& trial, uint32_t count) {
  std::vector<Trial> variations(count, trial);
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t choice = (Random(i).Bits() & 0x7fffffff & ~kResidencyBits) | i << 31;
    variations[i].control.variation = choice | (trial.control.variation & kResidencyBits);
  }
  return variations;
}

class Campaign {
 public:
  Campaign(const Plan& plan, Runner& runner, const CampaignSettings& settings)
      : plan_(plan), runner_(runner), settings_(settings), covered_(plan.blocks) {}

  absl::StatusOr<Finding> Run() {
    for (uint32_t round = 0, barren = 0; round < kMaxRounds && barren < kPatience; ++round) {
      const uint32_t covered_before = Covered();
      const uint32_t dropped_before = dropped_;
      RETURN_IF_ERROR(RunRound(round));
      if (!difference_.empty()) return Finding{v1::OUTCOME_DIFFERENT, difference_};
      if (evidence_ > 0 && (Covered() == plan_.blocks || settings_.smoke_test)) break;
      barren = Covered() > covered_before || evidence_ == 0 ? 0 : barren + 1;
      const bool mostly_dropped = dropped_ - dropped_before > kTrialsInRound * 3 / 4;
      if (mostly_dropped && effort_.loop_budget < kDeep.loop_budget) {
        effort_ = {kDeep.loop_budget, std::min(effort_.invocations, kDeep.invocations)};
        barren = 0;
      } else if (mostly_dropped) {
        break;
      }
    }
    if (evidence_ > 0) return Finding{v1::OUTCOME_VERIFIED, ""};
    return Finding{v1::OUTCOME_INCONCLUSIVE, WhyInconclusive()};
  }

  void AddTo(v1::Check& totals) const {
    totals.set_trials(totals.trials() + compared_);
    totals.set_dropped_trials(totals.dropped_trials() + dropped_);
    totals.set_values_compared(totals.values_compared() + evidence_);
    totals.set_blocks(totals.blocks() + plan_.blocks);
    totals.set_blocks_covered(totals.blocks_covered() + Covered());
  }

 private:
  uint32_t Covered() const { return std::ranges::count(covered_, true); }

  bool IsMarked(const State& results, uint32_t mark) const {
    return (results[plan_.marks.offset - plan_.results_offset + mark / 8] >> mark % 8 & 1) != 0;
  }
  bool IsSpent(const State& results) const { return IsMarked(results, Harness::kSpentMark); }

  std::string WhyInconclusive() const {
    if (racy_) return "the reference disagrees with itself from one run to the next";
    if (compared_ == 0) return "a loop ran out of its budget in every trial";
    return "the reference wrote nothing to compare";
  }

  absl::Status RunRound(uint32_t round) {
    std::vector<Trial> trials;
    for (uint32_t i = 0; i < kTrialsInRound; ++i) {
      const uint32_t number = round * kTrialsInRound + i;
      trials.push_back({MakeState(plan_, settings_.seed, number, runner_.heap_address()),
                        {effort_.loop_budget, number + 1, runner_.heap_address()},
                        effort_.invocations});
    }
    ASSIGN_OR_RETURN(std::vector<State> expected, runner_.Run(Copy::kReference, trials));
    // The candidate need not spend its budget too.
    for (size_t i = trials.size(); i-- > 0;) {
      if (!IsSpent(expected[i])) continue;
      trials.erase(trials.begin() + i);
      expected.erase(expected.begin() + i);
      ++dropped_;
    }
    std::vector<State> actual = expected;
    if (!settings_.smoke_test) {
      ASSIGN_OR_RETURN(actual, runner_.Run(Copy::kCandidate, trials));
    }
    for (size_t i = 0; i < trials.size() && difference_.empty(); ++i) {
      RETURN_IF_ERROR(Judge(trials[i], expected[i], std::move(actual[i])));
    }
    return absl::OkStatus();
  }

  absl::Status Judge(const Trial& trial, const State& expected, State actual) {
    if (IsSpent(actual)) return JudgeOverrun(trial, expected);
    Comparison comparison(plan_, trial.state, expected, std::move(actual));
    if (!comparison.mismatches().empty()) {
      ASSIGN_OR_RETURN(const bool reproducible, Investigate(trial, comparison));
      if (!comparison.mismatches().empty()) difference_ = comparison.Describe();
      if (!reproducible) {
        // Workgroups race with one another far more than a workgroup does with itself.
        if (plan_.host == Host::kCompute) effort_.invocations = 1;
        racy_ = true;
        return absl::OkStatus();
      }
    }
    ++compared_;
    evidence_ += comparison.evidence();
    for (uint32_t block = 0; block < plan_.blocks; ++block) {
      if (IsMarked(expected, Harness::kSpentMark + 1 + block)) covered_[block] = true;
    }
    return absl::OkStatus();
  }

  // The candidate ran out of a budget twice that within which the reference ended.
  absl::Status JudgeOverrun(const Trial& trial, const State& expected) {
    const std::vector<Trial> again(kReruns, trial);
    ASSIGN_OR_RETURN(const std::vector<State> references, runner_.Run(Copy::kReference, again));
    ASSIGN_OR_RETURN(const std::vector<State> candidates, runner_.Run(Copy::kCandidate, again));
    ASSIGN_OR_RETURN(const std::vector<State> poisoned,
                     runner_.Run(Copy::kPoisonedReference, {&trial, 1}));
    if (std::ranges::count(references, expected) == kReruns && !IsSpent(poisoned.front()) &&
        std::ranges::all_of(candidates, [&](const State& each) { return IsSpent(each); })) {
      difference_ = "the candidate keeps looping where the reference ends";
    } else {
      ++dropped_;
    }
    return absl::OkStatus();
  }

  // Drops the mismatches that are not the candidate's doing, by the cheapest test first.
  // Returns whether the reference gives the same results each time.
  absl::StatusOr<bool> Investigate(const Trial& trial, Comparison& comparison) {
    bool reproducible = true;
    const auto excuse = [&](Copy copy, std::span<const Trial> trials, auto use) -> absl::Status {
      if (comparison.mismatches().empty()) return absl::OkStatus();
      ASSIGN_OR_RETURN(const std::vector<State> results, runner_.Run(copy, trials));
      std::ranges::for_each(results, use);
      return absl::OkStatus();
    };
    const std::vector<Trial> again(kReruns, trial);
    std::vector<Trial> nudged(kNudges, trial);
    for (uint32_t i = 0; i < kNudges; ++i) nudged[i].state = Nudge(plan_, trial.state, i);
    RETURN_IF_ERROR(excuse(Copy::kReference, again, [&](const State& results) {
      reproducible = comparison.ExcuseRaces(results) && reproducible;
    }));
    RETURN_IF_ERROR(excuse(Copy::kReference, nudged,
                           [&](const State& results) { comparison.ExcuseRounding(results); }));
    RETURN_IF_ERROR(excuse(Copy::kCandidate, again,
                           [&](const State& results) { comparison.ExcuseFlukes(results); }));
    RETURN_IF_ERROR(excuse(Copy::kJitteredReference, Variations(trial, kJitters),
                           [&](const State& results) { comparison.ExcuseJitter(results); }));
    RETURN_IF_ERROR(excuse(Copy::kPoisonedReference, Variations(trial, 2),
                           [&](const State& results) { comparison.ExcuseUndefined(results); }));
    return reproducible;
  }

  const Plan& plan_;
  Runner& runner_;
  const CampaignSettings& settings_;
  Effort effort_ = kWide;
  std::vector<bool> covered_;
  uint32_t compared_ = 0;
  uint32_t dropped_ = 0;
  uint64_t evidence_ = 0;
  bool racy_ = false;
  std::string difference_;
};

}  // namespace

absl::StatusOr<Finding> RunCampaign(const Plan& plan, Runner& runner,
                                    const CampaignSettings& settings, v1::Check& totals) {
  Campaign campaign(plan, runner, settings);
  absl::StatusOr<Finding> finding = campaign.Run();
  campaign.AddTo(totals);
  return finding;
}

}  // namespace shadercache::verifier

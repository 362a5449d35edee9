#include "compiler/verifier/trials/investigation.h"

#include <algorithm>

#include "compiler/verifier/trials/inputs.h"
#include "compiler/verifier/trials/random.h"
#include "proto/status_macros.h"

namespace shadercache::verifier {
namespace {

// The first few explain most mismatches, so they go ahead alone.
constexpr uint32_t kFirstNudges = 2;
constexpr uint32_t kNudges = 6;
constexpr uint32_t kJitters = 12;

class Investigation {
 public:
  Investigation(const Plan& plan, Runner& runner, const Trial& trial, Comparison& comparison)
      : plan_(plan), runner_(runner), trial_(trial), comparison_(comparison) {}

  absl::StatusOr<bool> Run() {
    using Step = absl::Status (Investigation::*)();
    // The cheapest first, but a race must not pass for rounding. It takes memory that is shared.
    const bool may_race = std::ranges::count(plan_.regions, Role::kStorage, &Region::role) > 0;
    const Step first = may_race ? &Investigation::Rerun : &Investigation::Nudged;
    const Step second = may_race ? &Investigation::Nudged : &Investigation::Rerun;
    for (const Step step :
         {first, second, &Investigation::Unfused, &Investigation::Jittered,
          &Investigation::Poisoned, &Investigation::Finite, &Investigation::Serial}) {
      if (!comparison_.mismatches().empty()) RETURN_IF_ERROR((this->*step)());
    }
    return reproducible_;
  }

 private:
  template <typename Use>
  absl::Status RunAnd(Copy copy, std::span<const Trial> trials, Use use) {
    if (comparison_.mismatches().empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<State> results, runner_.Run(copy, trials));
    for (const State& each : results) std::invoke(use, comparison_, each);
    return absl::OkStatus();
  }

  // The same inputs with other choices, of which the top bit alternates.
  std::vector<Trial> Variations(uint32_t count) const {
    std::vector<Trial> variations(count, trial_);
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t choice = (Random(i).Bits() & 0x7fffffff & ~kTrialBits) | i << 31;
      variations[i].control.variation = choice | (trial_.control.variation & kTrialBits);
    }
    return variations;
  }

  // Empty if either runs out of its budget.
  absl::StatusOr<std::optional<Comparison>> Compare(Copy reference, Copy candidate,
                                                    const Trial& trial) {
    ASSIGN_OR_RETURN(const std::vector<State> expected, runner_.Run(reference, {&trial, 1}));
    ASSIGN_OR_RETURN(const std::vector<State> actual, runner_.Run(candidate, {&trial, 1}));
    if (IsSpent(plan_, expected[0]) || IsSpent(plan_, actual[0])) return std::nullopt;
    return Comparison(plan_, trial.state, expected[0], actual[0]);
  }

  absl::Status Rerun() {
    const std::vector<Trial> again(kReruns, trial_);
    RETURN_IF_ERROR(
        RunAnd(Copy::kReference, again, [&](Comparison& comparison, const State& results) {
          reproducible_ = comparison.ExcuseRaces(results) && reproducible_;
        }));
    return RunAnd(Copy::kCandidate, again, &Comparison::ExcuseFlukes);
  }

  absl::Status NudgedBy(Nudging nudging, uint32_t first, uint32_t end) {
    if (comparison_.mismatches().empty()) return absl::OkStatus();
    std::vector<Trial> nudged(end - first, trial_);
    for (uint32_t number = first; Trial & each : nudged)
      each.state = Nudge(plan_, std::move(each.state), number++, nudging);
    return RunAnd(Copy::kReference, nudged, [&](Comparison& comparison, const State& results) {
      comparison.ExcuseRounding(results, nudging);
    });
  }

  absl::Status Nudged() {
    RETURN_IF_ERROR(NudgedBy(Nudging::kFine, 0, kFirstNudges));
    RETURN_IF_ERROR(NudgedBy(Nudging::kFine, kFirstNudges, kNudges));
    return plan_.half_precision ? NudgedBy(Nudging::kCoarse, 0, kNudges) : absl::OkStatus();
  }

  absl::Status Unfused() {
    ASSIGN_OR_RETURN(const auto unfused,
                     Compare(Copy::kUnfusedReference, Copy::kUnfusedCandidate, trial_));
    if (unfused) comparison_.ExcuseFusing(*unfused);
    return absl::OkStatus();
  }

  absl::Status Jittered() {
    return RunAnd(Copy::kJitteredReference, Variations(kJitters), &Comparison::ExcuseJitter);
  }

  absl::Status Poisoned() {
    return RunAnd(Copy::kPoisonedReference, Variations(2), &Comparison::ExcuseUndefined);
  }

  absl::Status Finite() {
    if (!comparison_.HasNan()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<State> finite,
                     runner_.Run(Copy::kFiniteCandidate, Variations(2)));
    comparison_.ExcuseNans(finite[0], finite[1]);
    return absl::OkStatus();
  }

  // Two programs can each win a race between workgroups in its own way, every time.
  absl::Status Serial() {
    if (plan_.host != Host::kCompute) return absl::OkStatus();
    Trial serial = trial_;
    serial.serial = true;
    ASSIGN_OR_RETURN(const auto without_races, Compare(Copy::kReference, Copy::kCandidate, serial));
    if (without_races && without_races->mismatches().empty() && without_races->evidence() > 0) {
      comparison_ = *without_races;
    }
    return absl::OkStatus();
  }

  const Plan& plan_;
  Runner& runner_;
  const Trial& trial_;
  Comparison& comparison_;
  bool reproducible_ = true;
};

}  // namespace

absl::StatusOr<bool> Investigate(const Plan& plan, Runner& runner, const Trial& trial,
                                 Comparison& comparison) {
  return Investigation(plan, runner, trial, comparison).Run();
}

}  // namespace shadercache::verifier

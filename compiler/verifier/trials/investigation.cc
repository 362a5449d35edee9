#include "compiler/verifier/trials/investigation.h"

#include "base/status_macros.h"
#include "compiler/verifier/trials/random.h"

namespace shadercache::verifier {
namespace {

constexpr uint32_t kJitters = 12;

class Investigation {
 public:
  Investigation(const Plan& plan, Runner& runner, const Trial& trial, Comparison& comparison)
      : plan_(plan), runner_(runner), trial_(trial), comparison_(comparison) {}

  absl::StatusOr<bool> Run() {
    // Races first, since one must not pass for rounding.
    for (const auto step : {&Investigation::Rerun, &Investigation::Poisoned,
                            &Investigation::Jittered, &Investigation::Serial}) {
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

  absl::Status Rerun() {
    const std::vector<Trial> again(kReruns, trial_);
    RETURN_IF_ERROR(
        RunAnd(Copy::kReference, again, [&](Comparison& comparison, const State& results) {
          reproducible_ = comparison.ExcuseRaces(results) && reproducible_;
        }));
    return RunAnd(Copy::kCandidate, again, &Comparison::ExcuseFlukes);
  }

  absl::Status Jittered() {
    return RunAnd(Copy::kJitteredReference, Variations(kJitters), &Comparison::ExcuseRounding);
  }

  absl::Status Poisoned() {
    return RunAnd(Copy::kPoisonedReference, Variations(2), &Comparison::ExcuseUndefined);
  }

  // Two programs can each win a race between workgroups in its own way, every time.
  absl::Status Serial() {
    if (plan_.host != Host::kCompute) return absl::OkStatus();
    Trial serial = trial_;
    serial.serial = true;
    ASSIGN_OR_RETURN(const std::vector<State> expected,
                     runner_.Run(Copy::kReference, {&serial, 1}));
    ASSIGN_OR_RETURN(const std::vector<State> actual, runner_.Run(Copy::kCandidate, {&serial, 1}));
    if (IsSpent(plan_, expected[0]) || IsSpent(plan_, actual[0])) return absl::OkStatus();
    const Comparison without_races(plan_, serial.state, expected[0], actual[0]);
    if (without_races.mismatches().empty() && without_races.evidence() > 0)
      comparison_ = without_races;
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

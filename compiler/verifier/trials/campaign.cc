#include "compiler/verifier/trials/campaign.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/verifier/trials/comparison.h"
#include "compiler/verifier/trials/inputs.h"
#include "compiler/verifier/trials/investigation.h"

namespace shadercache::verifier {
namespace {

constexpr uint32_t kTrialsInRound = kThemedTrials;
constexpr uint32_t kMaxRounds = 8;
// Rounds that may find no new block before the search ends.
constexpr uint32_t kPatience = 2;
// A block that has run can still hide a fault, and beside a large shader's compile trials are
// cheap.
constexpr uint32_t kInstructionsPerRound = 150;
constexpr uint32_t kMaxRoundsForSize = 5;
constexpr uint32_t kEnoughRuns = 4;
constexpr size_t kMaxRevisits = 3;
constexpr uint32_t kLongTrials = 4;

struct Effort {
  uint32_t loop_budget;
  uint32_t invocations;
};
// A little over a power of two, which is what many loops count to.
constexpr Effort kWide = {520, kInvocations};
// For blocks that only late iterations reach.
constexpr Effort kLonger = {2080, 16};
// For shaders whose loops are long by design. Lavapipe itself gives up at 65,535 iterations.
constexpr Effort kDeep = {24'576, 64};

class Campaign {
 public:
  Campaign(const Plan& plan, Runner& runner, const CampaignSettings& settings, Tally& tally)
      : plan_(plan), runner_(runner), settings_(settings), tally_(tally) {
    tally.runs.resize(plan.blocks);
  }

  absl::StatusOr<Finding> Run() {
    RETURN_IF_ERROR(Explore());
    RETURN_IF_ERROR(RevisitRareBlocks());
    RETURN_IF_ERROR(TryWildDataTamely());
    RETURN_IF_ERROR(TryLongerLoops());
    if (!difference_.empty()) return Finding{v1::OUTCOME_DIFFERENT, difference_};
    if (tally_.evidence > 0 && !tally_.jumped) return Finding{v1::OUTCOME_VERIFIED, ""};
    return Finding{v1::OUTCOME_INCONCLUSIVE, WhyInconclusive()};
  }

 private:
  std::string WhyInconclusive() const {
    if (tally_.jumped)
      return "they differ only where rounding, which Vulkan leaves open, makes a result jump";
    if (racy_) return "the reference disagrees with itself from one run to the next";
    if (tally_.compared == 0) return "a loop ran out of its budget in every trial";
    return "the reference wrote nothing to compare";
  }

  absl::Status Explore() {
    const uint32_t least_rounds =
        std::min(1 + plan_.instructions / kInstructionsPerRound, kMaxRoundsForSize);
    for (uint32_t round = 0, barren = 0;
         round < kMaxRounds && (barren < kPatience || round < least_rounds); ++round) {
      const uint32_t covered_before = tally_.covered();
      const uint32_t dropped_before = tally_.dropped;
      RETURN_IF_ERROR(RunTrials(MakeRound(round)));
      const bool done =
          tally_.evidence > 0 && round + 1 >= least_rounds && tally_.covered() == plan_.blocks;
      if (done || !difference_.empty()) break;
      barren = tally_.covered() > covered_before || tally_.evidence == 0 ? 0 : barren + 1;
      if (tally_.dropped - dropped_before <= kTrialsInRound * 3 / 4) continue;
      if (effort_.loop_budget == kDeep.loop_budget) break;
      Deepen(kDeep);
      barren = 0;
    }
    return absl::OkStatus();
  }

  // A block that takes special uniforms has met only the data that came with them.
  absl::Status RevisitRareBlocks() {
    std::vector<uint32_t> numbers;
    for (const auto& [block, number] : reached_by_) {
      if (tally_.runs[block] < kEnoughRuns && std::ranges::count(numbers, number) == 0)
        numbers.push_back(number);
    }
    std::vector<Trial> trials;
    for (const uint32_t number : std::span(numbers).first(std::min(numbers.size(), kMaxRevisits))) {
      const Trial source = MakeTrial(number);
      for (const uint32_t theme : kTellingTrials) {
        Trial& trial = trials.emplace_back(source);
        trial.state = WithUniformsOf(plan_, source.state, MakeTrial(theme).state);
      }
    }
    return RunTrials(std::move(trials));
  }

  // Trials with large words mostly have large loop bounds and indices too, and get nowhere.
  absl::Status TryWildDataTamely() {
    const auto steers = [](const Region& region) {
      return std::ranges::any_of(region.fields, &Field::steers);
    };
    if (std::ranges::none_of(plan_.regions, steers)) return absl::OkStatus();
    std::vector<Trial> trials;
    for (const uint32_t theme : kWildTrials) {
      Trial& trial = trials.emplace_back(MakeTrial(theme));
      trial.state = WithTameSteering(plan_, trial.state, settings_.seed + theme);
    }
    return RunTrials(std::move(trials));
  }

  absl::Status TryLongerLoops() {
    if (tally_.dropped == 0 || tally_.covered() == plan_.blocks) return absl::OkStatus();
    const bool was_deep = effort_.loop_budget >= kLonger.loop_budget;
    Deepen(kLonger);
    std::vector<Trial> trials = was_deep ? std::vector<Trial>() : MakeRound(0);
    for (uint32_t i = 0; i < kLongTrials; ++i) {
      Trial& trial = trials.emplace_back(MakeTrial(i));
      trial.state = WithLongLoops(plan_, trial.state, settings_.seed + i, kLonger.loop_budget);
    }
    return RunTrials(std::move(trials));
  }

  void Deepen(const Effort& effort) {
    effort_ = {effort.loop_budget, std::min(effort_.invocations, effort.invocations)};
  }

  Trial MakeTrial(uint32_t number) const {
    return {MakeState(plan_, settings_.seed, number, runner_.heap_address()),
            {effort_.loop_budget, number + 1, runner_.heap_address()},
            effort_.invocations,
            ChooseOrigin(plan_, settings_.seed, number),
            number};
  }

  std::vector<Trial> MakeRound(uint32_t round) const {
    std::vector<Trial> trials;
    trials.reserve(kTrialsInRound);
    for (uint32_t i = 0; i < kTrialsInRound; ++i)
      trials.push_back(MakeTrial(round * kTrialsInRound + i));
    return trials;
  }

  absl::Status RunTrials(std::vector<Trial> trials) {
    if (trials.empty() || !difference_.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(std::vector<State> expected, runner_.Run(Copy::kReference, trials));
    // The candidate need not spend its budget too.
    for (size_t i = trials.size(); i-- > 0;) {
      if (!IsSpent(plan_, expected[i])) continue;
      trials.erase(trials.begin() + i);
      expected.erase(expected.begin() + i);
      ++tally_.dropped;
    }
    ASSIGN_OR_RETURN(std::vector<State> actual, runner_.Run(Copy::kCandidate, trials));
    for (size_t i = 0; i < trials.size() && difference_.empty(); ++i) {
      RETURN_IF_ERROR(Judge(trials[i], expected[i], std::move(actual[i])));
    }
    return absl::OkStatus();
  }

  absl::Status Judge(const Trial& trial, const State& expected, State actual) {
    if (IsSpent(plan_, actual)) return JudgeOverrun(trial, expected);
    Comparison comparison(plan_, trial.state, expected, std::move(actual));
    if (!comparison.mismatches().empty()) {
      ASSIGN_OR_RETURN(const bool reproducible, Investigate(plan_, runner_, trial, comparison));
      if (!comparison.mismatches().empty()) {
        difference_ = comparison.Describe();
        if (settings_.evidence != nullptr)
          settings_.evidence->merge(WriteEvidence(plan_, trial, comparison));
      }
      if (!reproducible) {
        // Workgroups race with one another far more than a workgroup does with itself.
        if (plan_.host == Host::kCompute) effort_.invocations = 1;
        racy_ = true;
        return absl::OkStatus();
      }
    }
    tally_.jumped |= comparison.jumped();
    ++tally_.compared;
    tally_.evidence += comparison.evidence();
    for (uint32_t block = 0; block < plan_.blocks; ++block) {
      if (!IsMarked(plan_, expected, Harness::kSpentMark + 1 + block)) continue;
      ++tally_.runs[block];
      reached_by_.try_emplace(block, trial.number);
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
    if (std::ranges::count(references, expected) == kReruns && !IsSpent(plan_, poisoned.front()) &&
        std::ranges::all_of(candidates, [&](const State& each) { return IsSpent(plan_, each); })) {
      difference_ = "the candidate keeps looping where the reference ends";
    } else {
      ++tally_.dropped;
    }
    return absl::OkStatus();
  }

  const Plan& plan_;
  Runner& runner_;
  const CampaignSettings& settings_;
  Tally& tally_;
  Effort effort_ = kWide;
  // The first trial that ran each block.
  std::map<uint32_t, uint32_t> reached_by_;
  bool racy_ = false;
  std::string difference_;
};

}  // namespace

absl::StatusOr<Finding> RunCampaign(const Plan& plan, Runner& runner,
                                    const CampaignSettings& settings, Tally& tally) {
  return Campaign(plan, runner, settings, tally).Run();
}

}  // namespace shadercache::verifier

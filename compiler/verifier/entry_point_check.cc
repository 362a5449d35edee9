#include "compiler/verifier/entry_point_check.h"

#include <set>

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>

#include "compiler/verifier/instrument/isolate.h"
#include "compiler/verifier/instrument/specialize.h"
#include "proto/identity/digest.h"

namespace shadercache::verifier {
namespace {

// Besides the defaults. More follow while blocks remain that have not run.
constexpr uint32_t kSpecializationsAlwaysTried = 2;

// One set of values for the specialization constants.
absl::StatusOr<Finding> CheckIsolated(const Bench& bench, const spirv::Module& reference,
                                      const spirv::Module& candidate,
                                      const CampaignSettings& settings, Tally& tally) {
  const spirv::Index reference_index(reference);
  const spirv::Index candidate_index(candidate);
  ASSIGN_OR_RETURN(Plan plan, MakePlan(reference_index, candidate_index));
  plan.non_uniform_indexing = bench.device.features().IndexesNonUniformly();
  ASSIGN_OR_RETURN(const std::unique_ptr<Rig> rig, Rig::Create(bench.device, bench.memory, plan));
  DeviceRunner runner(bench, *rig, plan, reference_index, candidate_index);
  const absl::Cleanup count_time = [&] { tally.driver_time += runner.driver_time(); };
  return RunCampaign(plan, runner, settings, tally);
}

void Add(const Tally& tally, v1::Check& totals) {
  totals.set_driver_micros(totals.driver_micros() + absl::ToInt64Microseconds(tally.driver_time));
  totals.set_trials(totals.trials() + tally.compared);
  totals.set_dropped_trials(totals.dropped_trials() + tally.dropped);
  totals.set_values_compared(totals.values_compared() + tally.evidence);
  totals.set_blocks(totals.blocks() + tally.runs.size());
  totals.set_blocks_covered(totals.blocks_covered() + tally.covered());
}

}  // namespace

absl::StatusOr<Finding> CheckEntryPoint(const Bench& bench, const Shader& reference,
                                        const Shader& candidate, v1::Check& totals) {
  const std::string reference_bytes = Serialize(reference.index.module());
  const CampaignSettings settings{
      .seed = Read<uint64_t>(Digest::Of(reference_bytes).bytes().data()),
      .evidence = bench.evidence};
  const spirv::Module isolated_reference = IsolateEntryPoint(reference.index, reference.entry);
  const spirv::Module isolated_candidate = IsolateEntryPoint(candidate.index, candidate.entry);
  Tally tally;
  const absl::Cleanup report = [&] { Add(tally, totals); };
  ASSIGN_OR_RETURN(Finding finding,
                   CheckIsolated(bench, isolated_reference, isolated_candidate, settings, tally));
  std::set<std::string> tried = {Serialize(isolated_reference)};
  const bool has_constants =
      std::ranges::any_of(isolated_reference.globals, [](const spirv::Instruction& global) {
        return global.op == spv::OpDecorate && global[1] == spv::DecorationSpecId;
      });
  for (uint32_t number = 1;
       has_constants && number < kSpecializations && finding.outcome != v1::OUTCOME_DIFFERENT;
       ++number) {
    const bool all_seen =
        number > kSpecializationsAlwaysTried && tally.covered() == tally.runs.size();
    if (finding.outcome == v1::OUTCOME_VERIFIED && all_seen) break;
    spirv::Module other_reference = isolated_reference;
    spirv::Module other_candidate = isolated_candidate;
    if (!Specialize(other_reference, other_candidate, number) ||
        !tried.insert(Serialize(other_reference)).second)
      continue;
    absl::StatusOr<Finding> other =
        CheckIsolated(bench, other_reference, other_candidate, settings, tally);
    // A larger workgroup may not fit the device.
    if (absl::IsUnimplemented(other.status())) continue;
    ASSIGN_OR_RETURN(finding, std::move(other));
    if (finding.outcome == v1::OUTCOME_DIFFERENT)
      finding.reason += ", with other specialization constants";
  }
  return finding;
}

}  // namespace shadercache::verifier

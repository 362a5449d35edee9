#include "compiler/verifier/entry_point_check.h"

#include <absl/strings/str_cat.h>

#include "compiler/passes/hide_source_language.h"
#include "compiler/verifier/gpu/rig.h"
#include "compiler/verifier/instrument/instrument.h"
#include "compiler/verifier/instrument/isolate.h"
#include "proto/identity/digest.h"

namespace shadercache::verifier {
namespace {

// Runs the three copies for a campaign, and builds each only when it is first needed.
class DeviceRunner final : public Runner {
 public:
  DeviceRunner(const Bench& bench, Rig& rig, const Plan& plan, const spirv::Index& reference,
               const spirv::Index& candidate)
      : bench_(bench), rig_(rig), plan_(plan), reference_(reference), candidate_(candidate) {}

  uint64_t heap_address() const override { return rig_.heap_address(); }

  absl::StatusOr<std::vector<State>> Run(Copy copy, std::span<const Trial> trials) override {
    // The other copies of the reference run only to excuse a mismatch, which stands if that fails.
    const bool on_reference = copy == Copy::kReference;
    bench_.progress(on_reference ? internal::SUBJECT_REFERENCE : internal::SUBJECT_CANDIDATE);
    if (!programs_.contains(copy)) {
      const absl::StatusOr<Rig::Program> program = Build(copy);
      if (!on_reference && absl::IsUnimplemented(program.status())) {
        return absl::AbortedError(absl::StrCat("the reference runs, but not the candidate: ",
                                               program.status().message()));
      }
      ASSIGN_OR_RETURN(programs_[copy], program);
    }
    return rig_.Run(programs_[copy], trials);
  }

 private:
  absl::StatusOr<Rig::Program> Build(Copy copy) {
    ASSIGN_OR_RETURN(const spirv::Module module,
                     Instrument(copy == Copy::kCandidate ? candidate_ : reference_, plan_, copy));
    const absl::Status valid =
        bench_.toolchain.Validate(Serialize(module), {TargetEnv::kVulkan13, BlockLayout::kScalar});
    if (absl::IsUnavailable(valid)) return valid;
    if (!valid.ok()) {
      return absl::UnimplementedError(
          absl::StrCat("the verifier cannot instrument it: ", valid.message()));
    }
    return rig_.Load(module);
  }

  const Bench& bench_;
  Rig& rig_;
  const Plan& plan_;
  const spirv::Index& reference_;
  const spirv::Index& candidate_;
  std::map<Copy, Rig::Program> programs_;
};

// Has the driver compile a shader's code just as it is.
absl::Status Offer(Rig& rig, const Plan& plan, const Shader& shader) {
  spirv::Module module = shader.index.module();
  Rebind(shader.index, plan, module);
  // Validation layers lag behind the languages too.
  passes::HideSourceLanguage(module);
  return rig.Offer(spirv::Index(module), shader.entry);
}

}  // namespace

absl::StatusOr<Finding> CheckEntryPoint(const Bench& bench, const Shader& reference,
                                        const Shader& candidate, v1::Check& totals) {
  RETURN_IF_ERROR(bench.device.features().Allow(reference.index.module()));
  RETURN_IF_ERROR(bench.device.features().Allow(candidate.index.module()));
  const spirv::Module isolated_reference = IsolateEntryPoint(reference.index, reference.entry);
  const spirv::Module isolated_candidate = IsolateEntryPoint(candidate.index, candidate.entry);
  const spirv::Index reference_index(isolated_reference);
  const spirv::Index candidate_index(isolated_candidate);
  ASSIGN_OR_RETURN(Plan plan, MakePlan(reference_index, candidate_index));
  plan.non_uniform_indexing = bench.device.features().IndexesNonUniformly();
  ASSIGN_OR_RETURN(const std::unique_ptr<Rig> rig, Rig::Create(bench.device, bench.memory, plan));

  const std::string reference_bytes = Serialize(reference.index.module());
  DeviceRunner runner(bench, *rig, plan, reference_index, candidate_index);
  const CampaignSettings settings{
      .seed = Read<uint64_t>(Digest::Of(reference_bytes).view().data()),
      .smoke_test = reference_bytes == Serialize(candidate.index.module())};
  ASSIGN_OR_RETURN(Finding finding, RunCampaign(plan, runner, settings, totals));
  if (finding.outcome == v1::OUTCOME_DIFFERENT) return finding;

  bench.progress(settings.smoke_test ? internal::SUBJECT_REFERENCE : internal::SUBJECT_CANDIDATE);
  const absl::Status taken = Offer(*rig, plan, candidate);
  if (!absl::IsUnimplemented(taken)) {
    RETURN_IF_ERROR(taken);
    return finding;
  }
  bench.progress(internal::SUBJECT_REFERENCE);
  RETURN_IF_ERROR(Offer(*rig, plan, reference));
  return absl::AbortedError(
      absl::StrCat("the driver takes the reference, but not the candidate: ", taken.message()));
}

}  // namespace shadercache::verifier

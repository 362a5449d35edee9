#include "compiler/verifier/device_runner.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "proto/status_macros.h"

namespace shadercache::verifier {

absl::StatusOr<std::vector<State>> DeviceRunner::Run(Copy copy, std::span<const Trial> trials) {
  // The other copies of the reference run only to excuse a mismatch, which stands if that fails.
  const bool on_reference = copy == Copy::kReference;
  bench_.progress(on_reference ? internal::SUBJECT_REFERENCE : internal::SUBJECT_CANDIDATE);
  if (!programs_.contains(copy)) {
    const absl::StatusOr<Rig::Program> program = Build(copy);
    if (!on_reference && absl::IsUnimplemented(program.status())) {
      return absl::AbortedError(
          absl::StrCat("the reference runs, but not the candidate: ", program.status().message()));
    }
    ASSIGN_OR_RETURN(programs_[copy], program);
  }
  return rig_.Run(programs_[copy], trials);
}

absl::StatusOr<Rig::Program> DeviceRunner::Build(Copy copy) {
  ASSIGN_OR_RETURN(const spirv::Module module,
                   Instrument(IsOfCandidate(copy) ? candidate_ : reference_, plan_, copy));
  RETURN_IF_ERROR(bench_.device.features().Allow(module));
  absl::Status valid =
      bench_.toolchain.Validate(Serialize(module), {TargetEnv::kVulkan13, BlockLayout::kScalar});
  if (absl::IsUnavailable(valid)) return valid;
  if (!valid.ok()) {
    return absl::UnimplementedError(
        absl::StrCat("the verifier cannot instrument it: ", valid.message()));
  }
  const absl::Time start = absl::Now();
  absl::StatusOr<Rig::Program> program = rig_.Load(module);
  driver_time_ += absl::Now() - start;
  return program;
}

}  // namespace shadercache::verifier

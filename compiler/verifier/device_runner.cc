#include "compiler/verifier/device_runner.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "compiler/verifier/trials/quads.h"

namespace shadercache::verifier {

absl::StatusOr<std::vector<State>> DeviceRunner::Run(Copy copy, std::span<const Trial> trials) {
  bench_.progress(IsOfCandidate(copy) ? bench_.candidate : internal::SUBJECT_REFERENCE);
  if (!programs_.contains(copy)) {
    ASSIGN_OR_RETURN(const Rig::Program program, Build(copy));
    programs_[copy] = program;
  }
  ASSIGN_OR_RETURN(std::vector<State> results, rig_.Run(programs_[copy], trials));
  if (plan_.host == Host::kFragment) {
    for (State& each : results) MarkSplitQuads(plan_, copy, each);
  }
  return results;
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
  if (IsOfCandidate(copy) && absl::IsUnimplemented(program.status()))
    return absl::AbortedError(program.status().message());
  return program;
}

}  // namespace shadercache::verifier

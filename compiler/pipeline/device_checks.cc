#include "compiler/pipeline/device_checks.h"

#include "compiler/pipeline/container.h"
#include "compiler/spirv/parse.h"
#include "proto/entry_checks.h"
#include "proto/identity/input_kind.h"
#include "proto/status_macros.h"

namespace shadercache {

absl::StatusOr<internal::Compiled> CheckOnDevice(Toolchain& toolchain, FrontEnds& front_ends,
                                                 Verifier& verifier, internal::CheckJob job) {
  internal::Compiled& compiled = *job.mutable_stored();
  if (KindOf(compiled.reference()) == InputKind::kContainer) {
    RETURN_IF_ERROR(SmokeTestContainer(toolchain, front_ends, verifier, compiled));
    return std::move(compiled);
  }
  ASSIGN_OR_RETURN(const spirv::Module reference, spirv::Parse(compiled.reference()));
  const auto run = [&](v1::CheckKind kind, const std::string& bytes) -> absl::Status {
    ASSIGN_OR_RETURN(const spirv::Module module, spirv::Parse(bytes));
    const bool alone = kind == v1::CHECK_KIND_SMOKE_TEST;
    ASSIGN_OR_RETURN(v1::Check check,
                     verifier.Compare(toolchain, alone ? module : reference, module));
    check.set_kind(kind);
    RecordCheck(std::move(check), compiled);
    return absl::OkStatus();
  };
  if (job.smoke_test()) {
    const bool proved = compiled.entry().has_candidate() &&
                        compiled.entry().report().proof().outcome() == v1::PROOF_OUTCOME_PROVED;
    RETURN_IF_ERROR(
        run(v1::CHECK_KIND_SMOKE_TEST, proved ? compiled.candidate() : compiled.reference()));
  }
  if (job.side_by_side() && compiled.entry().has_candidate())
    RETURN_IF_ERROR(run(v1::CHECK_KIND_SIDE_BY_SIDE, compiled.candidate()));
  return std::move(compiled);
}

}  // namespace shadercache

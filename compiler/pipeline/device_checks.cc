#include "compiler/pipeline/device_checks.h"

#include "base/status_macros.h"
#include "compiler/pipeline/container.h"
#include "compiler/pipeline/counterexample.h"
#include "compiler/spirv/parse.h"
#include "proto/conversions.h"
#include "proto/entry_checks.h"
#include "proto/identity/input_kind.h"

namespace shadercache {
namespace {

bool HasOptimisedShader(const internal::Compiled& compiled) {
  return compiled.entry().has_candidate() && compiled.candidate() != compiled.reference();
}

class DeviceChecks {
 public:
  DeviceChecks(Toolchain& toolchain, FrontEnds& front_ends, Verifier& verifier,
               const internal::Compiled& compiled)
      : toolchain_(toolchain), front_ends_(front_ends), verifier_(verifier), compiled_(compiled) {}

  absl::StatusOr<v1::Check> SmokeTest(bool reference_first) {
    if (!HasOptimisedShader(compiled_) ||
        compiled_.entry().report().proof().outcome() != v1::PROOF_OUTCOME_PROVED) {
      return SmokeTestReference();
    }
    std::optional<v1::Check> of_reference;
    if (reference_first) {
      ASSIGN_OR_RETURN(of_reference, SmokeTestReference());
      if (of_reference->outcome() != v1::OUTCOME_VERIFIED) return *of_reference;
    }
    ASSIGN_OR_RETURN(const spirv::Module candidate, spirv::Parse(compiled_.candidate()));
    ASSIGN_OR_RETURN(v1::Check check,
                     verifier_.SmokeTest(toolchain_, candidate, internal::SUBJECT_CANDIDATE));
    if (check.outcome() != v1::OUTCOME_DIFFERENT) return check;
    if (!of_reference) {
      ASSIGN_OR_RETURN(of_reference, SmokeTestReference());
    }
    if (of_reference->outcome() != v1::OUTCOME_VERIFIED) return *of_reference;
    check.set_reason("the driver takes the reference, but not the candidate: " + check.reason());
    return check;
  }

  absl::StatusOr<v1::Check> Audit() {
    if (!HasOptimisedShader(compiled_))
      return verifier_.NotRun("there is no optimised shader to run beside the reference");
    ASSIGN_OR_RETURN(const spirv::Module reference, spirv::Parse(compiled_.reference()));
    ASSIGN_OR_RETURN(const spirv::Module candidate, spirv::Parse(compiled_.candidate()));
    return verifier_.Compare(toolchain_, reference, candidate);
  }

 private:
  absl::StatusOr<v1::Check> SmokeTestReference() {
    v1::Check check;
    if (KindOf(compiled_.reference()) == InputKind::kContainer) {
      ASSIGN_OR_RETURN(
          check, SmokeTestContainer(toolchain_, front_ends_, verifier_, compiled_.reference()));
    } else {
      ASSIGN_OR_RETURN(const spirv::Module reference, spirv::Parse(compiled_.reference()));
      ASSIGN_OR_RETURN(check,
                       verifier_.SmokeTest(toolchain_, reference, internal::SUBJECT_REFERENCE));
    }
    // A driver that refuses what the user sent lacks something, and nothing better can be served.
    if (check.outcome() == v1::OUTCOME_DIFFERENT) check.set_outcome(v1::OUTCOME_UNSUPPORTED);
    return check;
  }

  Toolchain& toolchain_;
  FrontEnds& front_ends_;
  Verifier& verifier_;
  const internal::Compiled& compiled_;
};

}  // namespace

absl::StatusOr<internal::Compiled> CheckOnDevice(Toolchain& toolchain, FrontEnds& front_ends,
                                                 Verifier& verifier, internal::CheckJob job) {
  internal::Compiled& compiled = *job.mutable_stored();
  DeviceChecks checks(toolchain, front_ends, verifier, compiled);
  if (job.kind() == v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH) {
    ASSIGN_OR_RETURN(const Options options, FromProto(job.options()));
    if (compiled.entry().fault().not_proved())
      RETURN_IF_ERROR(SeekCounterexample(toolchain, verifier, options, compiled));
    return std::move(compiled);
  }
  ASSIGN_OR_RETURN(v1::Check check, job.kind() == v1::CHECK_KIND_SMOKE_TEST
                                        ? checks.SmokeTest(job.reference_first())
                                        : checks.Audit());
  check.set_kind(job.kind());
  RecordCheck(std::move(check), compiled);
  return std::move(compiled);
}

}  // namespace shadercache

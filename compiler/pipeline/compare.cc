#include "compiler/pipeline/compare.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/pipeline/prove.h"
#include "compiler/pipeline/reference.h"
#include "compiler/spirv/interface_check.h"
#include "compiler/spirv/parse.h"
#include "proto/conversions.h"
#include "proto/identity/input_kind.h"

namespace shadercache {
namespace {

// For a difference that takes no run to see.
void SetDifferent(const std::string& reason, internal::Comparison& comparison) {
  comparison.mutable_check()->set_outcome(v1::OUTCOME_DIFFERENT);
  comparison.mutable_check()->set_reason(reason);
  if (!comparison.proof().reason().empty()) return;
  comparison.mutable_proof()->set_outcome(v1::PROOF_OUTCOME_NOT_PROVED);
  comparison.mutable_proof()->set_reason(reason);
}

absl::StatusOr<Reference> ReferenceOf(Toolchain& toolchain, FrontEnds& front_ends,
                                      const std::string& input, const Options& options) {
  if (KindOf(input) == InputKind::kSpirv) return MakeReference(toolchain, input, {});
  ASSIGN_OR_RETURN(const internal::FrontEndOutput output,
                   KindOf(input) == InputKind::kSource ? front_ends.CompileSource(input, options)
                                                       : front_ends.Translate(input, options));
  return MakeReference(toolchain, output.spirv(), {});
}

}  // namespace

absl::StatusOr<internal::Comparison> CompareModules(
    Toolchain& toolchain, FrontEnds& front_ends,
    absl::FunctionRef<absl::StatusOr<Verifier*>()> open_device, const internal::CompareJob& job) {
  internal::Comparison comparison;
  ASSIGN_OR_RETURN(const Options options, FromProto(job.options()));
  const absl::StatusOr<Reference> reference =
      ReferenceOf(toolchain, front_ends, job.reference(), options);
  RETURN_IF_ERROR(Blame("reference:", reference.status()));
  const absl::StatusOr<Reference> candidate =
      ReferenceOf(toolchain, front_ends, job.candidate(), options);
  // A candidate is judged as a driver would get it, so one that could be repaired is invalid too.
  const absl::Status& flaw = candidate.ok() ? candidate->invalid_input : candidate.status();
  if (absl::IsInvalidArgument(flaw) && spirv::Parse(job.candidate()).ok()) {
    SetDifferent("the candidate: " + ToProto(flaw).message(), comparison);
    return comparison;
  }
  RETURN_IF_ERROR(Blame("candidate:", candidate.status()));

  comparison.mutable_proof()->set_outcome(v1::PROOF_OUTCOME_PROVED);
  if (reference->bytes != candidate->bytes)
    *comparison.mutable_proof() = Prove(reference->module, candidate->module);
  absl::Status legalized = Blame("reference:", reference->unproved_legalization);
  legalized.Update(Blame("candidate:", candidate->unproved_legalization));
  if (!legalized.ok() && comparison.proof().outcome() == v1::PROOF_OUTCOME_PROVED) {
    comparison.mutable_proof()->set_outcome(v1::PROOF_OUTCOME_NOT_PROVED);
    comparison.mutable_proof()->set_reason(ToProto(legalized).message());
  }
  if (comparison.proof().outcome() != v1::PROOF_OUTCOME_PROVED) {
    ASSIGN_OR_RETURN(Verifier* const verifier, open_device());
    v1::Check& check = *comparison.mutable_check();
    check.set_outcome(v1::OUTCOME_UNSUPPORTED);
    check.set_reason("the daemon has no Vulkan device");
    if (verifier != nullptr) {
      ASSIGN_OR_RETURN(check, verifier->Compare(toolchain, reference->module, candidate->module));
    }
  }
  const auto change = spirv::InterfaceChange(reference->reflection, candidate->reflection,
                                             {.names = true, .spirv_version = true});
  if (change && !job.ignore_interface()) {
    const v1::Check& ran = comparison.check();
    std::string lead = "the outputs agree, but ";
    if (ran.outcome() == v1::OUTCOME_DIFFERENT) lead = ran.reason() + "; also ";
    if (ran.outcome() == v1::OUTCOME_UNSUPPORTED || ran.outcome() == v1::OUTCOME_INCONCLUSIVE)
      lead.clear();
    SetDifferent(absl::StrCat(lead, "the interface differs: ", *change), comparison);
  }
  return comparison;
}

}  // namespace shadercache

#include "compiler/pipeline/compile.h"

#include <absl/time/clock.h>

#include "compiler/pipeline/candidate.h"
#include "compiler/spirv/parse.h"
#include "proto/conversions.h"
#include "proto/entry_checks.h"
#include "proto/status_macros.h"

namespace shadercache {
namespace {

void Describe(const Toolchain& toolchain, const Reference& reference, internal::Entry& entry) {
  *entry.mutable_reference()->mutable_digest() = DigestProtoOf(reference.bytes);
  *entry.mutable_reference()->mutable_reflection() = reference.reflection;
  entry.set_input_can_stand_in(reference.input_can_stand_in);
  v1::Report& report = *entry.mutable_report();
  report.set_toolchain(toolchain.description().version());
  report.set_target_env(static_cast<v1::TargetEnv>(reference.rules.env));
  report.set_block_layout(static_cast<v1::BlockLayout>(reference.rules.layout));
  report.mutable_reference_passes()->Add(reference.passes.begin(), reference.passes.end());
  report.mutable_warnings()->Add(reference.warnings.begin(), reference.warnings.end());
  report.set_legalized(reference.legalized);
  report.set_reference_bytes(reference.bytes.size());
}

void SetCandidate(Candidate candidate, internal::Compiled& compiled) {
  internal::Entry& entry = *compiled.mutable_entry();
  *entry.mutable_candidate()->mutable_digest() = DigestProtoOf(candidate.bytes);
  if (candidate.reflection) {
    *entry.mutable_candidate()->mutable_reflection() = *std::move(candidate.reflection);
  }
  entry.mutable_report()->set_optimised_bytes(candidate.bytes.size());
  entry.mutable_report()->set_unchanged(candidate.bytes == compiled.reference());
  compiled.set_candidate(std::move(candidate.bytes));
}

}  // namespace

absl::StatusOr<internal::Compiled> Compile(Toolchain& toolchain, const std::string& input,
                                           const Options& options, const internal::Limits& limits) {
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(Reference reference, MakeReference(toolchain, input, options));
  ASSIGN_OR_RETURN(const Passes passes, ChoosePasses(toolchain, reference, options));
  internal::Compiled compiled;
  compiled.set_reference(reference.bytes);
  internal::Entry& entry = *compiled.mutable_entry();
  Describe(toolchain, reference, entry);
  v1::Report& report = *entry.mutable_report();
  report.set_input_bytes(input.size());
  report.mutable_passes()->Add(passes.begin(), passes.end());

  absl::StatusOr<Candidate> candidate = MakeCandidate(toolchain, reference, passes, options);
  const absl::Status& status = candidate.status();
  if (absl::IsInvalidArgument(status) || absl::IsUnavailable(status)) return status;
  if (candidate.ok()) {
    SetCandidate(*std::move(candidate), compiled);
  } else {
    entry.mutable_fault()->set_reason(ToProto(status).message());
    if (!absl::IsAborted(status)) *entry.mutable_exceeded() = limits;
  }
  report.set_compile_micros(absl::ToInt64Microseconds(absl::Now() - start));
  return compiled;
}

absl::Status CheckOnDevice(Toolchain& toolchain, Verifier& verifier, internal::Compiled& compiled) {
  ASSIGN_OR_RETURN(const spirv::Module reference, spirv::Parse(compiled.reference()));
  ASSIGN_OR_RETURN(const spirv::Module candidate, spirv::Parse(compiled.candidate()));
  ASSIGN_OR_RETURN(v1::Check check, verifier.Compare(toolchain, reference, candidate));
  RecordCheck(std::move(check), compiled);
  return absl::OkStatus();
}

}  // namespace shadercache

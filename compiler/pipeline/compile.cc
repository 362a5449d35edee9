#include "compiler/pipeline/compile.h"

#include <map>

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>

#include "base/status_macros.h"
#include "compiler/pipeline/candidate.h"
#include "compiler/pipeline/culprit_search.h"
#include "compiler/pipeline/prove.h"
#include "compiler/spirv/parse.h"
#include "proto/conversions.h"

namespace shadercache {
namespace {

// Enough to bisect a stock recipe once.
constexpr int kStepsAfterLimit = 7;

void Describe(const Toolchain& toolchain, const Reference& reference, internal::Entry& entry) {
  *entry.mutable_reference()->mutable_digest() = DigestProtoOf(reference.bytes);
  *entry.mutable_reference()->mutable_reflection() = reference.reflection;
  entry.set_input_can_stand_in(reference.input_can_stand_in);
  if (!reference.unproved_legalization.ok()) {
    v1::Error& error = *entry.mutable_unproved_legalization() =
        ToProto(reference.unproved_legalization);
    error.mutable_message()->append("; \"--verify off\" serves it without a proof");
  }
  v1::Report& report = *entry.mutable_report();
  report.set_toolchain(toolchain.description().version());
  report.set_target_env(static_cast<v1::TargetEnv>(reference.rules.env));
  report.set_block_layout(static_cast<v1::BlockLayout>(reference.rules.layout));
  report.mutable_reference_passes()->Add(reference.passes.begin(), reference.passes.end());
  report.mutable_warnings()->Add(reference.warnings.begin(), reference.warnings.end());
  report.set_legalized(reference.legalized);
  report.set_reference_bytes(reference.bytes.size());
}

void SetCandidate(Candidate candidate, const Passes& passes, internal::Compiled& compiled) {
  internal::Entry& entry = *compiled.mutable_entry();
  entry.mutable_report()->mutable_passes()->Assign(passes.begin(), passes.end());
  entry.mutable_report()->clear_checks();
  *entry.mutable_candidate()->mutable_digest() = DigestProtoOf(candidate.bytes);
  if (candidate.reflection) {
    *entry.mutable_candidate()->mutable_reflection() = *std::move(candidate.reflection);
  }
  entry.mutable_report()->set_optimised_bytes(candidate.bytes.size());
  entry.mutable_report()->set_unchanged(candidate.bytes == compiled.reference());
  compiled.set_candidate(std::move(candidate.bytes));
}

// Judges a candidate beyond what `MakeCandidate` does.
using Judge = std::function<absl::StatusOr<bool>(const Candidate&)>;

absl::Status Salvage(Toolchain& toolchain, const Reference& reference, const Options& options,
                     int max_steps, const Judge& judge, internal::Compiled& compiled) {
  const auto& tried = compiled.entry().report().passes();
  std::map<Passes, Candidate> sound;
  const auto is_good = [&](const Passes& passes) -> absl::StatusOr<bool> {
    absl::StatusOr<Candidate> candidate = MakeCandidate(toolchain, reference, passes, options);
    if (absl::IsUnavailable(candidate.status())) return candidate.status();
    if (!candidate.ok()) return false;
    ASSIGN_OR_RETURN(const bool good, judge(*candidate));
    if (good) sound[passes] = *std::move(candidate);
    return good;
  };
  ASSIGN_OR_RETURN(const SearchResult found,
                   FindCulprit({tried.begin(), tried.end()}, max_steps, is_good));
  internal::Fault& fault = *compiled.mutable_entry()->mutable_fault();
  fault.mutable_passes()->Assign(found.failing.begin(), found.failing.end());
  if (!found.failing.empty()) fault.set_culprit(PassName(found.failing.back()));
  if (sound.contains(found.passing) && sound[found.passing].bytes.size() < reference.bytes.size()) {
    SetCandidate(std::move(sound[found.passing]), found.passing, compiled);
  }
  return absl::OkStatus();
}

absl::Status NoteFault(Toolchain& toolchain, const Reference& reference, const Options& options,
                       const absl::Status& failure, ProcessLimits& limits,
                       internal::Compiled& compiled) {
  internal::Entry& entry = *compiled.mutable_entry();
  entry.mutable_fault()->set_reason(ToProto(failure).message());
  const absl::Cleanup restore = [&limits, full = limits] { limits = full; };
  const bool hit_limit = !absl::IsAborted(failure);
  if (hit_limit) {
    entry.mutable_exceeded()->set_cpu_millis(limits.cpu.count());
    entry.mutable_exceeded()->set_memory_bytes(limits.memory_bytes);
    // So the whole search takes at most as long again.
    limits.cpu /= kStepsAfterLimit;
  }
  return Salvage(
      toolchain, reference, options, hit_limit ? kStepsAfterLimit : kMaxSearchSteps,
      [](const Candidate&) { return true; }, compiled);
}

}  // namespace

absl::StatusOr<Reference> StoredReference(const internal::Compiled& compiled) {
  const v1::Report& report = compiled.entry().report();
  Reference reference{.bytes = compiled.reference(),
                      .rules = {static_cast<TargetEnv>(report.target_env()),
                                static_cast<BlockLayout>(report.block_layout())},
                      .reflection = compiled.entry().reference().reflection()};
  ASSIGN_OR_RETURN(reference.module, spirv::Parse(reference.bytes));
  return reference;
}

absl::StatusOr<internal::Compiled> Compile(Toolchain& toolchain, const std::string& input,
                                           const Options& options, ProcessLimits& limits) {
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
    SetCandidate(*std::move(candidate), passes, compiled);
  } else {
    RETURN_IF_ERROR(NoteFault(toolchain, reference, options, status, limits, compiled));
  }
  report.set_compile_micros(absl::ToInt64Microseconds(absl::Now() - start));
  return compiled;
}

absl::Status ProveEntry(Toolchain& toolchain, const Options& options,
                        internal::Compiled& compiled) {
  internal::Entry& entry = *compiled.mutable_entry();
  v1::Proof& proof = *entry.mutable_report()->mutable_proof();
  if (compiled.candidate() == compiled.reference()) {
    proof.set_outcome(v1::PROOF_OUTCOME_PROVED);
    return absl::OkStatus();
  }
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const Reference reference, StoredReference(compiled));
  ASSIGN_OR_RETURN(const spirv::Module candidate, spirv::Parse(compiled.candidate()));
  proof = Prove(reference.module, candidate);
  if (proof.outcome() != v1::PROOF_OUTCOME_NOT_PROVED) return absl::OkStatus();

  entry.clear_candidate();
  entry.mutable_report()->clear_optimised_bytes();
  compiled.clear_candidate();
  entry.clear_fault();
  entry.mutable_fault()->set_not_proved(true);
  entry.mutable_fault()->set_reason("the optimised shader is not proved: " + proof.reason());
  // By module, since many passes change nothing.
  std::map<std::string, v1::Proof> proofs = {{reference.bytes, {}}};
  proofs[reference.bytes].set_outcome(v1::PROOF_OUTCOME_PROVED);
  const Judge is_proved = [&](const Candidate& other) {
    const auto [known, is_new] = proofs.try_emplace(other.bytes);
    if (is_new) known->second = Prove(reference.module, other.module);
    return known->second.outcome() == v1::PROOF_OUTCOME_PROVED;
  };
  RETURN_IF_ERROR(Salvage(toolchain, reference, options, kMaxSearchSteps, is_proved, compiled));
  if (entry.has_candidate()) proof = proofs[compiled.candidate()];
  proof.set_micros(absl::ToInt64Microseconds(absl::Now() - start));
  return absl::OkStatus();
}

}  // namespace shadercache

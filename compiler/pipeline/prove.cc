#include "compiler/pipeline/prove.h"

#include <absl/time/clock.h>

#include "compiler/prover/prover.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

v1::ProofOutcome ProofOutcomeOf(prover::Outcome outcome) {
  switch (outcome) {
    case prover::Outcome::kProved:
      return v1::PROOF_OUTCOME_PROVED;
    case prover::Outcome::kOverBudget:
      return v1::PROOF_OUTCOME_OVER_BUDGET;
    case prover::Outcome::kUnsupported:
      return v1::PROOF_OUTCOME_UNSUPPORTED;
    default:
      return v1::PROOF_OUTCOME_NOT_PROVED;
  }
}

}  // namespace

v1::Proof Prove(const spirv::Module& reference, const spirv::Module& candidate) {
  const absl::Time start = absl::Now();
  const prover::Result result = prover::Prove(reference, candidate);
  v1::Proof proof;
  proof.set_outcome(ProofOutcomeOf(result.outcome));
  proof.set_reason(ValidUtf8(result.reason));
  proof.set_steps(result.steps);
  proof.set_micros(absl::ToInt64Microseconds(absl::Now() - start));
  return proof;
}

std::optional<std::string> WhyUnproved(const spirv::Module& reference,
                                       const spirv::Module& candidate) {
  const v1::Proof proof = Prove(reference, candidate);
  if (proof.outcome() == v1::PROOF_OUTCOME_PROVED) return std::nullopt;
  return proof.reason();
}

}  // namespace shadercache

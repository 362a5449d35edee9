#include "server/cache/serving_policy.h"

namespace shadercache {
namespace {

constexpr char kMadeWithoutProver[] =
    "version 0.1 made it without a proof; ask under a present toolchain to have it optimised";

Decision DecideWithoutProof(const internal::Entry& entry) {
  if (!entry.made_with_prover()) return {true, v1::VERDICT_INCONCLUSIVE, kMadeWithoutProver};
  const v1::Proof& proof = entry.report().proof();
  switch (proof.outcome()) {
    case v1::PROOF_OUTCOME_OVER_BUDGET:
      return {true, v1::VERDICT_INCONCLUSIVE, proof.reason()};
    case v1::PROOF_OUTCOME_UNSUPPORTED:
      return {true, v1::VERDICT_UNSUPPORTED, proof.reason()};
    default:
      return {true, v1::VERDICT_FALLBACK, proof.reason()};
  }
}

bool LacksProof(const internal::Entry& entry) {
  if (!entry.made_with_prover()) return !HasSoundReference(entry);
  return entry.has_candidate() && !entry.report().has_proof();
}

}  // namespace

bool HasSoundReference(const internal::Entry& entry) {
  // Version 0.1 legalized without a proof.
  return entry.made_with_prover() ? !entry.has_unproved_legalization()
                                  : !entry.report().legalized();
}

const v1::Error* RefusalFor(const internal::Entry& entry, v1::VerifyPolicy policy) {
  if (entry.has_refusal()) return &entry.refusal();
  return entry.has_unproved_legalization() && policy != v1::VERIFY_POLICY_OFF
             ? &entry.unproved_legalization()
             : nullptr;
}

bool HasProvedCandidate(const internal::Entry& entry) {
  return entry.has_candidate() && entry.report().proof().outcome() == v1::PROOF_OUTCOME_PROVED &&
         !entry.has_unproved_legalization();
}

std::optional<Decision> Decide(const internal::Entry& entry, v1::VerifyPolicy policy) {
  Decision decision{.verdict = v1::VERDICT_VERIFIED};
  if (!HasProvedCandidate(entry)) {
    if (policy == v1::VERIFY_POLICY_OFF) {
      decision = {!entry.has_candidate(), v1::VERDICT_SKIPPED, "verification was off"};
    } else if (LacksProof(entry)) {
      return std::nullopt;
    } else {
      decision = DecideWithoutProof(entry);
    }
  }
  // What the other passes made of it is served by the same rules, but is still a fallback.
  if (entry.has_fault()) {
    decision.verdict = v1::VERDICT_FALLBACK;
    decision.reason = entry.fault().reason();
  }
  decision.provisional = entry.has_exceeded();
  return decision;
}

Decision DecideForDisplay(const internal::Entry& entry) {
  const bool is_served = !entry.has_unproved_legalization() && !LacksProof(entry);
  return *Decide(entry, is_served ? v1::VERIFY_POLICY_BEST_EFFORT : v1::VERIFY_POLICY_OFF);
}

bool MayServeReference(const internal::Entry& entry) {
  return !HasProvedCandidate(entry) && (!entry.has_candidate() || !LacksProof(entry));
}

}  // namespace shadercache

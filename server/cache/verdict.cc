#include "server/cache/verdict.h"

#include "proto/conversions.h"

namespace shadercache {
namespace {

constexpr char kMadeWithoutProver[] =
    "version 0.1 made it without a proof; ask under a present toolchain to have it optimised";

Selection SelectAfterFailedProof(const internal::Entry& entry) {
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

}  // namespace

const v1::Error* RefusalFor(const internal::Entry& entry, v1::VerifyPolicy policy) {
  if (entry.has_refusal()) return &entry.refusal();
  return entry.has_unproved_legalization() && policy != v1::VERIFY_POLICY_OFF
             ? &entry.unproved_legalization()
             : nullptr;
}

bool IsTooNew(const internal::Entry& entry) {
  return entry.has_refusal() && absl::IsUnimplemented(FromProto(entry.refusal()));
}

bool HasSoundReference(const internal::Entry& entry) {
  if (!entry.unproved_output().empty()) return false;
  // Version 0.1 legalized without a proof.
  return entry.made_with_prover() ? !entry.has_unproved_legalization()
                                  : !entry.report().legalized();
}

bool HasProvedCandidate(const internal::Entry& entry) {
  return entry.has_candidate() && entry.report().proof().outcome() == v1::PROOF_OUTCOME_PROVED &&
         !entry.has_unproved_legalization();
}

bool LacksProof(const internal::Entry& entry) {
  if (!entry.made_with_prover()) return !HasSoundReference(entry);
  return entry.has_candidate() && !entry.report().has_proof() && !entry.has_unproved_legalization();
}

Selection Select(const internal::Entry& entry, v1::VerifyPolicy policy) {
  if (!entry.unproved_output().empty()) return {true, v1::VERDICT_SKIPPED, entry.unproved_output()};
  Selection selection{.verdict = v1::VERDICT_VERIFIED};
  if (!HasProvedCandidate(entry)) {
    selection = policy == v1::VERIFY_POLICY_OFF
                    ? Selection{!entry.has_candidate(), v1::VERDICT_SKIPPED, "verification was off"}
                    : SelectAfterFailedProof(entry);
  }
  // What the other passes made of it is selected by the same rules, but is still a fallback.
  if (entry.has_fault()) {
    selection.verdict = v1::VERDICT_FALLBACK;
    selection.reason = entry.fault().reason();
  }
  selection.is_provisional = entry.has_exceeded();
  return selection;
}

Selection SelectForDisplay(const internal::Entry& entry) {
  const bool suits_default = !entry.has_unproved_legalization() && !LacksProof(entry);
  return Select(entry, suits_default ? v1::VERIFY_POLICY_BEST_EFFORT : v1::VERIFY_POLICY_OFF);
}

std::string VerdictNameOf(const internal::Entry& entry) {
  return RefusalFor(entry, v1::VERIFY_POLICY_BEST_EFFORT) != nullptr
             ? "refused"
             : Name(SelectForDisplay(entry).verdict);
}

bool MaySelectReference(const internal::Entry& entry) {
  return !HasProvedCandidate(entry) && (!entry.has_candidate() || !LacksProof(entry));
}

}  // namespace shadercache

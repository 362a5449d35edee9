#include "server/cache/serving_policy.h"

#include <gtest/gtest.h>

#include "proto/conversions.h"

namespace shadercache::testing {
namespace {

internal::Entry Optimised(std::optional<v1::ProofOutcome> proof) {
  internal::Entry entry;
  entry.set_made_with_prover(true);
  entry.mutable_candidate();
  if (proof) entry.mutable_report()->mutable_proof()->set_outcome(*proof);
  return entry;
}

std::string Served(const internal::Entry& entry, v1::VerifyPolicy policy) {
  if (RefusalFor(entry, policy) != nullptr) return "error";
  const std::optional<Decision> decision = Decide(entry, policy);
  if (!decision) return "prove it";
  EXPECT_TRUE(!decision->serves_reference || MayServeReference(entry));
  return Name(decision->verdict) + (decision->serves_reference ? " reference" : "");
}

// With verification off, and then on.
std::string Served(const internal::Entry& entry) {
  const std::string on = Served(entry, v1::VERIFY_POLICY_BEST_EFFORT);
  EXPECT_EQ(Served(entry, v1::VERIFY_POLICY_REQUIRED), on);
  return Served(entry, v1::VERIFY_POLICY_OFF) + ", " + on;
}

TEST(ServingPolicyTest, OnlyAProofReleasesAnOptimisedShader) {
  EXPECT_EQ(Served(Optimised(v1::PROOF_OUTCOME_PROVED)), "verified, verified");
  EXPECT_EQ(Served(Optimised(std::nullopt)), "skipped, prove it");
  EXPECT_EQ(Served(Optimised(v1::PROOF_OUTCOME_OVER_BUDGET)), "skipped, inconclusive reference");
  EXPECT_EQ(Served(Optimised(v1::PROOF_OUTCOME_UNSUPPORTED)), "skipped, unsupported reference");
  EXPECT_EQ(Served(Optimised(v1::PROOF_OUTCOME_NOT_PROVED)), "skipped, fallback reference");
}

TEST(ServingPolicyTest, ARunThatAgreedReleasesNothing) {
  internal::Entry entry = Optimised(v1::PROOF_OUTCOME_OVER_BUDGET);
  entry.mutable_report()->add_checks()->set_outcome(v1::OUTCOME_VERIFIED);
  EXPECT_EQ(Served(entry), "skipped, inconclusive reference");
}

TEST(ServingPolicyTest, WhatIsLeftAfterAFaultNeedsItsOwnProof) {
  const auto after_fault = [](std::optional<v1::ProofOutcome> proof, bool has_candidate) {
    internal::Entry entry = Optimised(proof);
    entry.mutable_fault();
    if (!has_candidate) entry.clear_candidate();
    return Served(entry);
  };
  EXPECT_EQ(after_fault(v1::PROOF_OUTCOME_PROVED, true), "fallback, fallback");
  EXPECT_EQ(after_fault(std::nullopt, true), "fallback, prove it");
  EXPECT_EQ(after_fault(v1::PROOF_OUTCOME_OVER_BUDGET, true), "fallback, fallback reference");
  EXPECT_EQ(after_fault(std::nullopt, false), "fallback reference, fallback reference");
  EXPECT_EQ(after_fault(v1::PROOF_OUTCOME_PROVED, false), "fallback reference, fallback reference");
}

TEST(ServingPolicyTest, AnUnprovedLegalizationIsAnErrorUnlessVerificationIsOff) {
  internal::Entry entry = Optimised(v1::PROOF_OUTCOME_PROVED);
  entry.mutable_unproved_legalization();
  EXPECT_EQ(Served(entry), "skipped, error");
}

TEST(ServingPolicyTest, AVerdictOfTheFirstReleaseCountsForNothing) {
  internal::Entry entry;
  entry.mutable_candidate();
  entry.mutable_report()->add_checks()->set_outcome(v1::OUTCOME_VERIFIED);
  EXPECT_EQ(Served(entry), "skipped, inconclusive reference");
  entry.mutable_report()->set_legalized(true);
  EXPECT_EQ(Served(entry), "skipped, prove it");
  entry.clear_candidate();
  entry.mutable_fault();
  EXPECT_EQ(Served(entry), "fallback reference, prove it");
}

}  // namespace
}  // namespace shadercache::testing

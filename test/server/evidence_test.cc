#include "server/cache/evidence.h"

#include <gtest/gtest.h>

#include "proto/conversions.h"
#include "proto/entry_checks.h"

namespace shadercache::testing {
namespace {

Digest FirstKey(bool audited) {
  for (int number = 0;; ++number) {
    const Digest key = Digest::Of(std::to_string(number));
    if (IsChosenForAudit(key) == audited) return key;
  }
}

v1::Check On(const std::string& device) {
  v1::Check setting;
  setting.mutable_device()->set_name(device);
  return setting;
}

class EvidenceTest : public ::testing::Test {
 protected:
  EvidenceTest() {
    entry_.set_made_with_prover(true);
    entry_.mutable_reference();
    entry_.mutable_candidate();
    entry_.mutable_report()->mutable_proof()->set_outcome(v1::PROOF_OUTCOME_PROVED);
  }

  void Record(v1::CheckKind kind, v1::Outcome outcome, const std::string& device = "here") {
    v1::Check check = On(device);
    check.set_kind(kind);
    check.set_outcome(outcome);
    RecordCheck(check, compiled_);
  }
  std::string Shown(bool of_reference = false) const {
    const v1::Evidence evidence = EvidenceOf(entry_, of_reference);
    return Name(evidence.proof()) + " " + Name(evidence.smoke_test()) + " " +
           NameOfRun(evidence.side_by_side());
  }

  const Digest plain_ = FirstKey(false);
  const Digest audited_ = FirstKey(true);
  internal::Compiled compiled_;
  internal::Entry& entry_ = *compiled_.mutable_entry();
};

TEST_F(EvidenceTest, OneKeyInSixteenIsAudited) {
  int audited = 0;
  for (int i = 0; i < 16'000; ++i)
    audited += IsChosenForAudit(Digest::Of(std::to_string(i))) ? 1 : 0;
  EXPECT_NEAR(audited, 1000, 100);
}

TEST_F(EvidenceTest, AProvedEntryIsSmokeTestedAndThenPerhapsAudited) {
  EXPECT_EQ(Shown(), "proved pending not_run");
  EXPECT_EQ(NextCheck(audited_, entry_), v1::CHECK_KIND_SMOKE_TEST);
  Record(v1::CHECK_KIND_SMOKE_TEST, v1::OUTCOME_VERIFIED);
  EXPECT_EQ(Shown(), "proved passed not_run");
  EXPECT_EQ(NextCheck(plain_, entry_), std::nullopt);
  EXPECT_EQ(NextCheck(audited_, entry_), v1::CHECK_KIND_SIDE_BY_SIDE);
  Record(v1::CHECK_KIND_SIDE_BY_SIDE, v1::OUTCOME_VERIFIED);
  EXPECT_EQ(Shown(), "proved passed agreed");
  EXPECT_EQ(NextCheck(audited_, entry_), std::nullopt);
}

TEST_F(EvidenceTest, AFailedProofIsFollowedByOneSearchForACounterexample) {
  entry_.mutable_fault()->set_not_proved(true);
  Record(v1::CHECK_KIND_SMOKE_TEST, v1::OUTCOME_UNSUPPORTED);
  EXPECT_EQ(NextCheck(audited_, entry_), v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH);
  Record(v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH, v1::OUTCOME_INCONCLUSIVE);
  EXPECT_EQ(NextCheck(audited_, entry_), std::nullopt);
  EXPECT_EQ(Shown(), "proved not_run inconclusive");
}

TEST_F(EvidenceTest, TheSmokeTestOfAReferenceSaysNothingOfAnUnprovedCandidate) {
  entry_.mutable_report()->mutable_proof()->set_outcome(v1::PROOF_OUTCOME_OVER_BUDGET);
  Record(v1::CHECK_KIND_SMOKE_TEST, v1::OUTCOME_VERIFIED);
  EXPECT_EQ(Shown(/*of_reference=*/true), "over_budget passed not_run");
  EXPECT_EQ(Shown(), "over_budget not_run not_run");
  EXPECT_EQ(NextCheck(audited_, entry_), std::nullopt);
}

TEST_F(EvidenceTest, NothingRunsBeforeAProofOrForAnEntryOfTheFirstRelease) {
  entry_.mutable_report()->clear_proof();
  for (const bool made_with_prover : {true, false}) {
    entry_.set_made_with_prover(made_with_prover);
    EXPECT_EQ(NextCheck(audited_, entry_), std::nullopt);
    EXPECT_FALSE(LacksSmokeTestOn(entry_, On("here")));
    EXPECT_EQ(Shown(), "not_tried not_run not_run");
  }
}

TEST_F(EvidenceTest, AnotherDevicesSmokeTestEndsTheBacklogButDoesNotSpeakForThisOne) {
  Record(v1::CHECK_KIND_SMOKE_TEST, v1::OUTCOME_VERIFIED, "there");
  Record(v1::CHECK_KIND_SIDE_BY_SIDE, v1::OUTCOME_VERIFIED, "here");
  EXPECT_EQ(NextCheck(plain_, entry_), std::nullopt);
  EXPECT_TRUE(LacksSmokeTestOn(entry_, On("here")));
  EXPECT_FALSE(LacksSmokeTestOn(entry_, On("there")));
}

TEST_F(EvidenceTest, AFailureStandsThoughTheReferencePassesElsewhere) {
  Record(v1::CHECK_KIND_SMOKE_TEST, v1::OUTCOME_DIFFERENT, "there");
  Record(v1::CHECK_KIND_SMOKE_TEST, v1::OUTCOME_VERIFIED, "here");
  EXPECT_EQ(Shown(/*of_reference=*/true), "proved failed not_run");
}

}  // namespace
}  // namespace shadercache::testing

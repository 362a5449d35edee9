#include "server/cache/verdict.h"

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

// What a request with that policy gets of an entry given as text.
std::string Selected(const std::string& entry_text, v1::VerifyPolicy policy) {
  const auto entry = FromText<internal::Entry>(entry_text);
  if (RefusalFor(entry, policy) != nullptr) return "refused";
  if (policy != kOff && LacksProof(entry)) return "needs a proof";
  const Selection selection = Select(entry, policy);
  return absl::StrCat(selection.is_reference ? "reference, " : "candidate, ",
                      Name(selection.verdict), selection.is_provisional ? ", provisional" : "");
}

std::string EntryWithProof(const std::string& outcome) {
  return "made_with_prover: true reference {} candidate {} report { proof { outcome: "
         "PROOF_OUTCOME_" +
         outcome + " } }";
}

TEST(VerdictTest, OnlyAProofReleasesAnOptimisedShader) {
  EXPECT_EQ(Selected(EntryWithProof("PROVED"), kBestEffort), "candidate, verified");
  EXPECT_EQ(Selected(EntryWithProof("OVER_BUDGET"), kBestEffort), "reference, inconclusive");
  EXPECT_EQ(Selected(EntryWithProof("UNSUPPORTED"), kBestEffort), "reference, unsupported");
  EXPECT_EQ(Selected(EntryWithProof("NOT_PROVED"), kBestEffort), "reference, fallback");
  EXPECT_EQ(Selected("made_with_prover: true reference {} candidate {}", kBestEffort),
            "needs a proof");
}

TEST(VerdictTest, VerificationOffGetsTheOptimisedShaderAndTheBestVerdictThatIsKnown) {
  EXPECT_EQ(Selected("made_with_prover: true reference {} candidate {}", kOff),
            "candidate, skipped");
  EXPECT_EQ(Selected(EntryWithProof("OVER_BUDGET"), kOff), "candidate, skipped");
  EXPECT_EQ(Selected(EntryWithProof("PROVED"), kOff), "candidate, verified");
}

TEST(VerdictTest, WhatTheOtherPassesMadeIsStillAFallback) {
  EXPECT_EQ(Selected(EntryWithProof("PROVED") + " fault {}", kBestEffort), "candidate, fallback");
  EXPECT_EQ(Selected("made_with_prover: true reference {} fault {}", kOff), "reference, fallback");
  EXPECT_EQ(Selected("made_with_prover: true reference {} fault {} exceeded {}", kBestEffort),
            "reference, fallback, provisional");
}

TEST(VerdictTest, AnUnprovedLegalizationIsServedOnlyWithVerificationOff) {
  const std::string entry = EntryWithProof("PROVED") + " unproved_legalization { code: 3 }";
  EXPECT_EQ(Selected(entry, kBestEffort), "refused");
  EXPECT_EQ(Selected(entry, kRequired), "refused");
  EXPECT_EQ(Selected(entry, kOff), "candidate, skipped");
  EXPECT_EQ(VerdictNameOf(FromText<internal::Entry>(entry)), "refused");
}

TEST(VerdictTest, AnEntryOfTheFirstReleaseGivesItsReferenceUnlessThatWasLegalized) {
  EXPECT_EQ(Selected("reference {} candidate {}", kBestEffort), "reference, inconclusive");
  EXPECT_EQ(Selected("reference {} candidate {} report { legalized: true }", kBestEffort),
            "needs a proof");
  EXPECT_EQ(Selected("reference {} candidate {} report { legalized: true }", kOff),
            "candidate, skipped");
}

TEST(VerdictTest, OnlyARefusalAsUnimplementedIsTooNew) {
  EXPECT_TRUE(IsTooNew(FromText<internal::Entry>("refusal { code: 12 }")));
  EXPECT_FALSE(IsTooNew(FromText<internal::Entry>("refusal { code: 3 }")));
  EXPECT_FALSE(IsTooNew(FromText<internal::Entry>("unproved_legalization { code: 12 }")));
}

internal::Entry AnyEntry() {
  internal::Entry entry;
  entry.mutable_reference();
  entry.set_made_with_prover(Below(4) > 0);
  entry.mutable_report()->set_legalized(Below(2) == 0);
  if (Below(4) > 0) entry.mutable_candidate();
  if (Below(3) == 0) entry.mutable_fault();
  if (entry.made_with_prover() && Below(6) == 0) entry.mutable_unproved_legalization();
  if (entry.made_with_prover() && Below(4) > 0)
    entry.mutable_report()->mutable_proof()->set_outcome(
        static_cast<v1::ProofOutcome>(1 + Below(v1::ProofOutcome_MAX)));
  return entry;
}

TEST(VerdictTest, WhateverIsSelectedExistsAndHasBeenEncoded) {
  ExpectProperty(2000, [] {
    const internal::Entry entry = AnyEntry();
    const v1::VerifyPolicy policy = Below(2) == 0 ? kOff : kBestEffort;
    if (RefusalFor(entry, policy) != nullptr || (policy != kOff && LacksProof(entry))) return;
    const Selection selection = Select(entry, policy);
    RC_ASSERT((selection.is_reference ? MaySelectReference(entry) : entry.has_candidate()));
    RC_ASSERT(policy == kOff || selection.is_reference ||
              entry.report().proof().outcome() == v1::PROOF_OUTCOME_PROVED);
  });
}

}  // namespace
}  // namespace shadercache::testing

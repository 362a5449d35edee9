#include "server/cache/serving_policy.h"

#include <gtest/gtest.h>

#include "proto/conversions.h"
#include "proto/entry_checks.h"

namespace shadercache::testing {
namespace {

v1::Check On(const std::string& device, v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED) {
  v1::Check check;
  check.mutable_device()->set_name(device);
  check.set_outcome(outcome);
  return check;
}

// What off, best-effort and required get from an entry with these checks.
std::string Served(const std::vector<v1::Check>& checks,
                   const std::optional<v1::Check>& setting = On("here")) {
  internal::Compiled compiled;
  compiled.mutable_entry()->mutable_candidate();
  for (const v1::Check& check : checks) RecordCheck(check, compiled);
  std::string served;
  for (const auto policy :
       {v1::VERIFY_POLICY_OFF, v1::VERIFY_POLICY_BEST_EFFORT, v1::VERIFY_POLICY_REQUIRED}) {
    const std::optional<Decision> decision = Decide(compiled.entry(), policy, setting);
    if (decision && decision->serves_reference) {
      EXPECT_TRUE(MayServeReference(compiled.entry()));
    }
    served += served.empty() ? "" : ", ";
    served += !decision
                  ? "check it"
                  : Name(decision->verdict) + (decision->serves_reference ? " reference" : "");
  }
  return served;
}

TEST(ServingPolicyTest, AnUncheckedEntryIsCheckedUnlessNobodyAsksOrCan) {
  EXPECT_EQ(Served({}), "skipped, check it, check it");
  EXPECT_EQ(Served({}, std::nullopt), "skipped, skipped, skipped");
}

TEST(ServingPolicyTest, RequiredWantsThisDevicesWord) {
  EXPECT_EQ(Served({On("here", v1::OUTCOME_VERIFIED)}), "verified, verified, verified");
  EXPECT_EQ(Served({On("there", v1::OUTCOME_VERIFIED)}), "verified, verified, check it");
}

TEST(ServingPolicyTest, ANewerVerifierChecksAgain) {
  v1::Check newer = On("here");
  newer.set_verifier_version(1);
  EXPECT_EQ(Served({On("here", v1::OUTCOME_VERIFIED)}, newer), "skipped, check it, check it");
}

TEST(ServingPolicyTest, OpenVerdictsServeTheReferenceOnlyWhenRequired) {
  EXPECT_EQ(Served({On("here", v1::OUTCOME_INCONCLUSIVE)}),
            "inconclusive, inconclusive, inconclusive reference");
  EXPECT_EQ(Served({On("here", v1::OUTCOME_UNSUPPORTED)}),
            "unsupported, unsupported, unsupported reference");
  EXPECT_EQ(Served({On("there", v1::OUTCOME_UNSUPPORTED)}), "skipped, check it, check it");
}

TEST(ServingPolicyTest, ADifferenceAnywhereOutweighsEverything) {
  EXPECT_EQ(Served({On("here", v1::OUTCOME_VERIFIED), On("there", v1::OUTCOME_DIFFERENT)}),
            "fallback reference, fallback reference, fallback reference");
}

}  // namespace
}  // namespace shadercache::testing

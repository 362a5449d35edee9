#include "server/checks/background_policy.h"

#include <gtest/gtest.h>

namespace shadercache::testing {
namespace {

using namespace std::chrono_literals;

constexpr BackgroundPolicy::Clock::time_point kStart(1h);
constexpr auto kOverdue = kStart + BackgroundPolicy::kLongestWait;

TEST(BackgroundPolicyTest, ChecksWaitUntilTheWorkersAreIdleAndThenTakeEveryWorker) {
  BackgroundPolicy policy(16);
  EXPECT_EQ(policy.Allowed(1, 1s, kStart), 0);
  EXPECT_EQ(policy.Allowed(0, 1ms, kStart + 1s), 0);
  EXPECT_EQ(policy.Allowed(0, BackgroundPolicy::kIdleThreshold, kStart + 2s), 16);
}

TEST(BackgroundPolicyTest, UnderSteadyLoadTheyGetTheSpareWorkersAndAtLeastOne) {
  BackgroundPolicy policy(16);
  EXPECT_EQ(policy.Allowed(3, 0s, kStart), 0);
  EXPECT_EQ(policy.Allowed(3, 0s, kOverdue - 1ms), 0);
  EXPECT_EQ(policy.Allowed(3, 0s, kOverdue), 13);
  EXPECT_EQ(policy.Allowed(5000, 0s, kOverdue + 1h), 1);
}

TEST(BackgroundPolicyTest, TheWaitStartsAgainAfterAQuietSpellOrAnEmptyBacklog) {
  BackgroundPolicy quiet(2);
  BackgroundPolicy emptied(2);
  for (BackgroundPolicy* policy : {&quiet, &emptied}) policy->Allowed(1, 0s, kStart);
  quiet.Allowed(0, 1s, kStart + 1s);
  emptied.Reset();
  EXPECT_EQ(quiet.Allowed(1, 0s, kOverdue), 0);
  EXPECT_EQ(emptied.Allowed(1, 0s, kOverdue), 0);
}

}  // namespace
}  // namespace shadercache::testing

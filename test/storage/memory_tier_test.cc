#include "storage/memory_tier.h"

#include <gtest/gtest.h>

namespace shadercache::testing {
namespace {

const Digest kA = Digest::Of("a");
const Digest kB = Digest::Of("b");
const Digest kC = Digest::Of("c");

TEST(MemoryTierTest, DropsTheLeastRecentlyUsed) {
  MemoryTier<int, 1> tier(20);
  tier.Put(kA, std::make_shared<int>(1), 10);
  tier.Put(kB, std::make_shared<int>(2), 10);
  EXPECT_EQ(*tier.Get(kA).value, 1);
  tier.Put(kC, std::make_shared<int>(3), 10);
  EXPECT_NE(tier.Get(kA).value, nullptr);
  EXPECT_EQ(tier.Get(kB).value, nullptr);
}

TEST(MemoryTierTest, AValueTooLargeToKeepStillReplacesTheOldOne) {
  MemoryTier<int, 1> tier(20);
  tier.Put(kA, std::make_shared<int>(1), 10);
  tier.Put(kA, std::make_shared<int>(2), 30);
  EXPECT_EQ(tier.Get(kA).value, nullptr);
}

TEST(MemoryTierTest, ReplacingAddsNoKeyAndIsNoUse) {
  MemoryTier<int, 1> tier(20);
  tier.Put(kA, std::make_shared<int>(1), 10);
  tier.Put(kB, std::make_shared<int>(2), 10);
  tier.Replace(kC, std::make_shared<int>(3), 0);
  tier.Replace(kA, std::make_shared<int>(4), 10);
  tier.Replace(kB, std::make_shared<int>(5), 11);
  EXPECT_EQ(tier.Get(kA).value, nullptr);
  EXPECT_EQ(*tier.Get(kB).value, 5);
  EXPECT_EQ(tier.Get(kC).value, nullptr);
}

TEST(MemoryTierTest, ASlowReadCannotBringBackWhatWasReplaced) {
  MemoryTier<int> tier(1000);
  const uint64_t generation = tier.Get(kA).generation;
  tier.Put(kA, std::make_shared<int>(2), 1);
  tier.Fill(kA, std::make_shared<int>(1), 1, generation);
  EXPECT_EQ(*tier.Get(kA).value, 2);
  tier.Fill(kB, std::make_shared<int>(3), 1, tier.Get(kB).generation);
  EXPECT_EQ(*tier.Get(kB).value, 3);
}

TEST(MemoryTierTest, ASlowReadCannotBringBackWhatWasErased) {
  MemoryTier<int> tier(1000);
  tier.Put(kA, std::make_shared<int>(1), 1);
  tier.Put(kB, std::make_shared<int>(2), 1);
  const uint64_t generation = tier.Get(kA).generation;
  tier.Erase(kA);
  tier.Fill(kA, std::make_shared<int>(1), 1, generation);
  EXPECT_EQ(tier.Get(kA).value, nullptr);
  EXPECT_NE(tier.Get(kB).value, nullptr);
}

}  // namespace
}  // namespace shadercache::testing

#include "server/common/keyed_mutex.h"

#include <array>
#include <future>
#include <thread>

#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

TEST(KeyedMutexTest, AHeldKeyDoesNotBlockAnother) {
  KeyedMutex mutex;
  const auto held = mutex.Lock(Digest::Of("a"));
  auto other =
      std::async(std::launch::async, [&] { const auto lock = mutex.Lock(Digest::Of("b")); });
  EXPECT_EQ(other.wait_for(std::chrono::minutes(1)), std::future_status::ready);
}

TEST(KeyedMutexTest, EachKeyHasOneHolderAtATime) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 50;
  KeyedMutex mutex;
  std::array<int, 2> counts{};
  const auto count = [&] {
    for (int round = 0; round < kRounds; ++round) {
      const int key = round % 2;
      const auto lock = mutex.Lock(Digest::Of(std::to_string(key)));
      // Without the lock, the yield would lose another thread's update.
      const int before = counts[key];
      std::this_thread::yield();
      counts[key] = before + 1;
    }
  };
  {
    std::array<std::jthread, kThreads> threads;
    for (std::jthread& thread : threads) thread = std::jthread(count);
  }
  EXPECT_THAT(counts, ::testing::Each(kThreads * kRounds / 2));
}

}  // namespace
}  // namespace shadercache::testing

#include "server/common/thread_pool.h"

#include <atomic>
#include <future>
#include <latch>

#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

// Occupies threads of a pool until `Release`. It must outlive the pool.
class PoolBlocker {
 public:
  explicit PoolBlocker(int threads) : threads_(threads), started_(threads) {}

  void Occupy(ThreadPool& pool) {
    for (int i = 0; i < threads_; ++i) {
      pool.Run(/*is_urgent=*/false, [this] {
        started_.count_down();
        released_.wait();
      });
    }
    started_.wait();
  }
  void Release() { released_.count_down(); }

 private:
  const int threads_;
  std::latch started_;
  std::latch released_{1};
};

TEST(ThreadPoolTest, UrgentTasksGoFirstAndEachKindKeepsItsOrder) {
  std::string order;
  std::latch done(4);
  PoolBlocker blocker(1);
  ThreadPool pool(1);
  blocker.Occupy(pool);
  for (const char name : {'a', 'B', 'c', 'D'}) {
    pool.Run(/*is_urgent=*/name < 'a', [&, name] {
      order += name;
      done.count_down();
    });
  }
  EXPECT_EQ(pool.waiting(), 4);
  blocker.Release();
  done.wait();
  EXPECT_EQ(order, "BDac");
  EXPECT_EQ(pool.waiting(), 0);
}

TEST(ThreadPoolTest, ForEachVisitsEveryNumberOnce) {
  ThreadPool pool(8);
  ExpectProperty(50, [&] {
    std::vector<std::atomic<int>> visits(Below(100));
    pool.ForEach(visits.size(), [&](size_t i) { ++visits[i]; });
    RC_ASSERT(std::ranges::all_of(visits, [](const auto& count) { return count == 1; }));
  });
}

TEST(ThreadPoolTest, ForEachFinishesOnItsCallerWhileThePoolIsBusyAndAsksForHalfOfIt) {
  PoolBlocker blocker(8);
  ThreadPool pool(8);
  blocker.Occupy(pool);
  size_t sum = 0;
  pool.ForEach(100, [&](size_t i) { sum += i; });
  EXPECT_EQ(sum, 4950);
  // The caller counts as the fourth thread.
  EXPECT_EQ(pool.waiting(), 3);
  blocker.Release();
}

TEST(ThreadPoolTest, ATaskMayCallForEachOnItsOwnPool) {
  std::promise<size_t> total;
  ThreadPool pool(4);
  pool.Run(/*is_urgent=*/false, [&] {
    std::atomic<size_t> count = 0;
    pool.ForEach(10, [&](size_t) { pool.ForEach(10, [&](size_t) { ++count; }); });
    total.set_value(count);
  });
  EXPECT_EQ(total.get_future().get(), 100);
}

TEST(ThreadPoolTest, StopWaitsForTheRunningTaskAndRunsNoLaterOne) {
  std::latch started(1);
  int finished = 0;
  ThreadPool pool(1);
  pool.Run(/*is_urgent=*/false, [&] {
    started.count_down();
    ++finished;
  });
  started.wait();
  pool.Stop();
  pool.Run(/*is_urgent=*/true, [&] { ++finished; });
  EXPECT_EQ(finished, 1);
  EXPECT_EQ(pool.waiting(), 1);
}

}  // namespace
}  // namespace shadercache::testing

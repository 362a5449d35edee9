#include "base/periodic_task.h"

#include <atomic>
#include <latch>

#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

// A test that waited for this pause would time out.
constexpr std::chrono::milliseconds kEndlessPause = std::chrono::hours(24);

class PeriodicTaskTest : public ::testing::Test {
 protected:
  int CountRun() {
    const int runs = ++runs_;
    runs_.notify_all();
    return runs;
  }
  void AwaitRuns(int wanted) {
    for (int runs = 0; (runs = runs_) < wanted;) runs_.wait(runs);
  }

  std::atomic<int> runs_ = 0;
  PeriodicTask task_;
};

TEST_F(PeriodicTaskTest, RunsAtOnceAndThenAsOftenAsItAsks) {
  task_.Start([this] { return CountRun() < 5 ? std::chrono::milliseconds(0) : kEndlessPause; });
  AwaitRuns(5);
  task_.Stop();
  EXPECT_EQ(runs_, 5);
}

TEST_F(PeriodicTaskTest, WakeEndsThePause) {
  task_.Start([this] {
    CountRun();
    return kEndlessPause;
  });
  for (int run = 1; run < 4; ++run) {
    AwaitRuns(run);
    task_.Wake();
  }
  AwaitRuns(4);
  task_.Stop();
  EXPECT_EQ(runs_, 4);
}

TEST_F(PeriodicTaskTest, WakesDuringARunCauseOneMoreRun) {
  std::latch woken(1);
  task_.Start([&] {
    CountRun();
    woken.wait();
    return kEndlessPause;
  });
  AwaitRuns(1);
  for (int i = 0; i < 3; ++i) task_.Wake();
  woken.count_down();
  AwaitRuns(2);
  task_.Stop();
  EXPECT_EQ(runs_, 2);
}

TEST_F(PeriodicTaskTest, StopWaitsForTheRunAndNothingRunsAfterIt) {
  bool has_finished = false;
  task_.Start([&] {
    CountRun();
    std::this_thread::yield();
    has_finished = true;
    return kEndlessPause;
  });
  AwaitRuns(1);
  task_.Stop();
  EXPECT_TRUE(has_finished);
  task_.Wake();
  task_.Stop();
  EXPECT_EQ(runs_, 1);
}

}  // namespace
}  // namespace shadercache::testing

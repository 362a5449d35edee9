#include "server/workers/scheduler.h"

#include <future>
#include <latch>

#include "server/workers/worker_pools.h"
#include "test/support/checks.h"
#include "test/support/function_worker.h"

namespace shadercache::testing {
namespace {

// The one worker is busy until `RunAll`. Tasks are letters.
class SchedulerTest : public ::testing::Test {
 protected:
  SchedulerTest() {
    const auto block = [this](Worker&) {
      started_.count_down();
      released_.wait();
    };
    EXPECT_THAT(scheduler_.Submit(Priority::kEngine, 0, block), IsOk());
    started_.wait();
  }

  absl::StatusOr<Scheduler::Ticket> Submit(Priority priority, char name, size_t bytes = 0) {
    return scheduler_.Submit(priority, bytes, [this, name](Worker&) { order_ += name; });
  }

  // Returns the order in which the tasks ran.
  std::string RunAll() {
    EXPECT_THAT(scheduler_.Submit(Priority::kIdle, 0, [this](Worker&) { done_.count_down(); }),
                IsOk());
    released_.count_down();
    done_.wait();
    return order_;
  }

  static void AwaitInterruption(const Worker& worker) {
    while (!worker.interrupted) std::this_thread::yield();
  }
  static auto IsFull() { return FailsWith(absl::StatusCode::kResourceExhausted, "full"); }

  std::latch started_{1};
  std::latch released_{1};
  std::latch done_{1};
  std::string order_;
  Scheduler scheduler_{{.workers = 1,
                        .max_queued = 4,
                        .max_queued_bytes = 100,
                        .idle_after = {},
                        .make_worker = FunctionWorker::Factory()}};
};

TEST_F(SchedulerTest, RunsByPriorityAndThenInOrder) {
  for (const auto& [priority, name] : {std::pair(Priority::kIdle, 'i'),
                                       {Priority::kFarm, 'f'},
                                       {Priority::kEngine, 'a'},
                                       {Priority::kFarm, 'g'},
                                       {Priority::kEngine, 'b'}})
    ASSERT_THAT(Submit(priority, name), IsOk());
  EXPECT_EQ(RunAll(), "abfgi");
}

TEST_F(SchedulerTest, APromotedTaskKeepsItsAge) {
  ASSERT_THAT(Submit(Priority::kFarm, 'a'), IsOk());
  const Scheduler::Ticket wanted = Submit(Priority::kFarm, 'b').value();
  ASSERT_THAT(Submit(Priority::kEngine, 'c'), IsOk());
  scheduler_.Promote(wanted, Priority::kEngine);
  EXPECT_EQ(RunAll(), "bca");
}

TEST_F(SchedulerTest, PromoteNeverLowersAPriority) {
  ASSERT_THAT(Submit(Priority::kFarm, 'a'), IsOk());
  const Scheduler::Ticket urgent = Submit(Priority::kEngine, 'b').value();
  EXPECT_EQ(scheduler_.Promote(urgent, Priority::kFarm), urgent);
  EXPECT_EQ(RunAll(), "ba");
}

TEST_F(SchedulerTest, OnlyAWaitingTaskCanBeWithdrawn) {
  const Scheduler::Ticket promoted =
      scheduler_.Promote(Submit(Priority::kFarm, 'a').value(), Priority::kEngine);
  const Scheduler::Ticket kept = Submit(Priority::kFarm, 'b').value();
  EXPECT_TRUE(scheduler_.Withdraw(promoted));
  EXPECT_FALSE(scheduler_.Withdraw(promoted));
  EXPECT_EQ(RunAll(), "b");
  EXPECT_FALSE(scheduler_.Withdraw(kept));
}

TEST_F(SchedulerTest, TheQueueIsBoundedInTasksAndBytes) {
  const Scheduler::Ticket large = Submit(Priority::kEngine, 'a', 80).value();
  EXPECT_THAT(Submit(Priority::kEngine, 'x', 21), IsFull());
  EXPECT_TRUE(scheduler_.Withdraw(large));
  for (const char name : {'b', 'c', 'd', 'e'})
    EXPECT_THAT(Submit(Priority::kEngine, name, 25), IsOk());
  EXPECT_THAT(Submit(Priority::kEngine, 'y'), IsFull());
  EXPECT_EQ(RunAll(), "bcde");
}

TEST_F(SchedulerTest, AFarmThatFillsItsQueueLeavesRoomForEngines) {
  for (const char name : {'a', 'b', 'c', 'd'})
    ASSERT_THAT(Submit(Priority::kFarm, name, 25), IsOk());
  EXPECT_THAT(Submit(Priority::kFarm, 'x'), IsFull());
  EXPECT_THAT(Submit(Priority::kEngine, 'e', 100), IsOk());
  EXPECT_EQ(RunAll(), "eabcd");
}

TEST_F(SchedulerTest, TheLoadLeavesOutIdleTasks) {
  for (const Priority priority : {Priority::kEngine, Priority::kFarm, Priority::kIdle})
    EXPECT_THAT(Submit(priority, 'a'), IsOk());
  const Scheduler::Load load = scheduler_.load();
  EXPECT_EQ(load.queued, 2);
  EXPECT_EQ(load.running, 1);
  EXPECT_EQ(load.workers, 1);
  RunAll();
}

TEST_F(SchedulerTest, OtherWorkInterruptsAnIdleTaskAndIsNotInterruptedItself) {
  RunAll();
  std::latch idling(1);
  const auto idle = [&](Worker& worker) {
    idling.count_down();
    AwaitInterruption(worker);
  };
  ASSERT_THAT(scheduler_.Submit(Priority::kIdle, 0, idle), IsOk());
  idling.wait();
  std::promise<bool> interrupted;
  const auto work = [&](Worker& worker) { interrupted.set_value(worker.interrupted); };
  ASSERT_THAT(scheduler_.Submit(Priority::kFarm, 0, work), IsOk());
  EXPECT_FALSE(interrupted.get_future().get());
  scheduler_.Stop();
}

TEST_F(SchedulerTest, StopInterruptsTheRunningTaskAndDropsTheRest) {
  RunAll();
  std::latch running(1);
  const auto endless = [&](Worker& worker) {
    running.count_down();
    AwaitInterruption(worker);
  };
  ASSERT_THAT(scheduler_.Submit(Priority::kEngine, 0, endless), IsOk());
  running.wait();
  EXPECT_THAT(Submit(Priority::kEngine, 'a'), IsOk());
  scheduler_.Stop();
  EXPECT_EQ(order_, "");
  EXPECT_THAT(Submit(Priority::kEngine, 'b'),
              FailsWith(absl::StatusCode::kUnavailable, "shutting down"));
}

TEST(IdleTaskTest, WaitsForTheQuietTimeUnlessItIsPromoted) {
  std::promise<void> engine_ran;
  std::promise<void> promoted_ran;
  Scheduler scheduler(
      {.idle_after = std::chrono::hours(24), .make_worker = FunctionWorker::Factory()});
  const auto submit = [&](Priority priority, std::promise<void>& ran) {
    return scheduler.Submit(priority, 0, [&ran](Worker&) { ran.set_value(); }).value();
  };
  const Scheduler::Ticket idle = submit(Priority::kIdle, promoted_ran);
  submit(Priority::kEngine, engine_ran);
  engine_ran.get_future().wait();
  while (scheduler.load().running > 0) std::this_thread::yield();
  // A ticket changes only while its task waits.
  EXPECT_EQ(scheduler.Promote(idle, Priority::kEngine).priority, Priority::kEngine);
  promoted_ran.get_future().wait();
}

TEST(WorkerPoolsTest, OnlyBackgroundWorkersRunAtLowPriority) {
  std::vector<int> nicenesses;
  const WorkerPools pools({.workers = 2, .make_worker = [&](int niceness) {
                             nicenesses.push_back(niceness);
                             return std::make_unique<FunctionWorker>();
                           }});
  EXPECT_THAT(nicenesses, ElementsAre(0, 0, 0, 0, 19, 19));
}

}  // namespace
}  // namespace shadercache::testing

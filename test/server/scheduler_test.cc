#include "server/workers/scheduler.h"

#include "server/workers/worker_process.h"

#include <future>
#include <latch>

#include "test/support/await.h"
#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

// One worker, held busy until `Release`.
class SchedulerTest : public ::testing::Test {
 protected:
  SchedulerTest() {
    EXPECT_THAT(scheduler_.Submit(Priority::kEngine, 0, [this](Worker&) { gate_.wait(); }), IsOk());
    Await("the worker", [&] { return scheduler_.load().running == 1; });
  }

  absl::StatusOr<Scheduler::Ticket> Submit(Priority priority, char name, size_t bytes = 0) {
    return scheduler_.Submit(priority, bytes, [this, name](Worker&) { order_ += name; });
  }

  std::string Release() {
    gate_.count_down();
    Await("the queue to empty", [&] {
      const Scheduler::Load load = scheduler_.load();
      return load.queued + load.running == 0;
    });
    return order_;
  }

  std::latch gate_{1};
  std::string order_;
  Scheduler scheduler_{{.workers = 1,
                        .max_queued = 4,
                        .max_queued_bytes = 100,
                        .quiet_spell = {},
                        .make_worker = [](int) {
                          return std::make_unique<WorkerProcess>(std::vector<std::string>());
                        }}};
};

TEST_F(SchedulerTest, EnginesGoAheadOfTheFarm) {
  ASSERT_THAT(Submit(Priority::kFarm, 'a'), IsOk());
  const Scheduler::Ticket wanted = Submit(Priority::kFarm, 'b').value();
  ASSERT_THAT(Submit(Priority::kEngine, 'c'), IsOk());
  scheduler_.Promote(wanted, Priority::kEngine);
  EXPECT_EQ(Release(), "bca");
}

TEST_F(SchedulerTest, TheQueueIsBoundedInJobsAndBytes) {
  const auto full = FailsWith(absl::StatusCode::kResourceExhausted, "full");
  const Scheduler::Ticket large = Submit(Priority::kEngine, 'a', 80).value();
  EXPECT_THAT(Submit(Priority::kEngine, 'x', 80), full);
  EXPECT_TRUE(scheduler_.Withdraw(large));
  EXPECT_FALSE(scheduler_.Withdraw(large));
  for (const char name : {'b', 'c', 'd', 'e'})
    EXPECT_THAT(Submit(Priority::kEngine, name, 25), IsOk());
  EXPECT_THAT(Submit(Priority::kEngine, 'y'), full);
  EXPECT_EQ(Release(), "bcde");
}

TEST_F(SchedulerTest, AFarmThatFillsItsQueueLeavesRoomForEngines) {
  for (const char name : {'a', 'b', 'c', 'd'})
    ASSERT_THAT(Submit(Priority::kFarm, name, 25), IsOk());
  EXPECT_THAT(Submit(Priority::kFarm, 'x'), Not(IsOk()));
  EXPECT_THAT(Submit(Priority::kEngine, 'e', 100), IsOk());
  EXPECT_EQ(Release(), "eabcd");
}

TEST_F(SchedulerTest, IdleWorkGivesWay) {
  Release();
  std::promise<void> started;
  const auto idle = [&](Worker& worker) {
    started.set_value();
    Await("an interruption", [&] { return worker.interrupted.load(); });
  };
  ASSERT_THAT(scheduler_.Submit(Priority::kIdle, 0, idle), IsOk());
  started.get_future().wait();
  std::promise<bool> interrupted_too;
  ASSERT_THAT(
      scheduler_.Submit(Priority::kFarm, 0,
                        [&](Worker& worker) { interrupted_too.set_value(worker.interrupted); }),
      IsOk());
  EXPECT_FALSE(interrupted_too.get_future().get());
  scheduler_.Stop();
}

}  // namespace
}  // namespace shadercache::testing

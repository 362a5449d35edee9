// The runner, with a kind of task whose ends the test chooses.

#include "server/farm/job_runner.h"

#include "storage/compression.h"
#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class ScriptedExecutor final : public TaskExecutor {
 public:
  size_t window(const v1::JobSpec& /*spec*/) const override { return 3; }

  std::shared_ptr<void> Start(const v1::JobSpec& /*spec*/, const internal::Task& task,
                              Done done) override {
    const MutexLock lock(mutex_);
    ++starts_;
    auto handle = std::make_shared<Done>(std::move(done));
    running_[task.shader().name()] = handle;
    return handle;
  }

  void DropAbandoned() override {
    const MutexLock lock(mutex_);
    std::erase_if(running_, [](const auto& task) { return task.second.expired(); });
  }

  // Their names, joined.
  std::string running() const {
    const MutexLock lock(mutex_);
    std::string names;
    for (const auto& [name, handle] : running_) names += name;
    return names;
  }
  int starts() const {
    const MutexLock lock(mutex_);
    return starts_;
  }

  void End(const std::string& name, const absl::Status& error = absl::OkStatus()) {
    Await("task " + name, [&] { return running().find(name) != std::string::npos; });
    MutexLock lock(mutex_);
    const std::shared_ptr<Done> done = running_.extract(name).mapped().lock();
    lock.Unlock();
    (*done)({name, error, v1::VERDICT_VERIFIED});
  }

 private:
  mutable Mutex mutex_;
  std::map<std::string, std::weak_ptr<Done>> running_ ABSL_GUARDED_BY(mutex_);
  int starts_ ABSL_GUARDED_BY(mutex_) = 0;
};

class JobRunnerTest : public ::testing::Test {
 protected:
  // With a task for each letter. A question mark is of a kind that nobody runs.
  uint64_t Submit(const std::string& names) {
    const uint64_t number = jobs_.Start({}, true).value().number();
    JobBatch batch;
    for (const char name : names) {
      JobBatch::Waiting& waiting =
          batch.waiting.emplace_back(JobBatch::Waiting{.frame = Compress("")});
      waiting.task.set_bytes(1);
      if (name != '?') waiting.task.mutable_shader()->set_name({name});
    }
    EXPECT_THAT(jobs_.Add(number, 0, "", std::move(batch)), IsOk());
    EXPECT_THAT(jobs_.Seal(number, ""), IsOk());
    runner_->Wake();
    return number;
  }

  void AwaitRunning(const std::string& names) const {
    Await("just " + names, [&] { return executor_.running() == names; });
  }
  v1::Job AwaitEnd(uint64_t number) const {
    Await("the job", [&] { return !IsUnfinished(jobs_.Get(number).value()); });
    return jobs_.Get(number).value();
  }
  void RestartRunner() {
    runner_.emplace(jobs_, JobRunner::Executors{{internal::Task::kShader, &executor_}},
                    std::chrono::milliseconds(1));
  }
  void SetUp() override { RestartRunner(); }

  const TempDir folder_;
  const std::unique_ptr<DataFolder> data_ = DataFolder::Open({folder_.path()}).value();
  Counters counters_{10};
  JobStore jobs_{*data_, counters_};
  ScriptedExecutor executor_;
  std::optional<JobRunner> runner_;
};

TEST_F(JobRunnerTest, EachJobHasAWindowOfTasksRunningInOrder) {
  const uint64_t first = Submit("abcde");
  Submit("wxyz");
  AwaitRunning("abcwxy");
  executor_.End("b");
  AwaitRunning("acdwxy");
  for (const char* name : {"a", "c", "d", "e"}) executor_.End(name);
  EXPECT_EQ(AwaitEnd(first).compiled(), 5);
  EXPECT_EQ(jobs_.backlog(), 4);
}

TEST_F(JobRunnerTest, AFullQueueIsWaitedOutHoweverLong) {
  const uint64_t number = Submit("a");
  for (int i = 0; i < 6; ++i) executor_.End("a", absl::ResourceExhaustedError("the queue is full"));
  executor_.End("a");
  EXPECT_EQ(AwaitEnd(number).compiled(), 1);
}

TEST_F(JobRunnerTest, ATaskWhoseWorkersKeepDyingFailsAloneAtTheThirdTry) {
  const uint64_t number = Submit("ab");
  for (int i = 0; i < 3; ++i) executor_.End("a", absl::UnavailableError("the worker was killed"));
  executor_.End("b");
  EXPECT_EQ(AwaitEnd(number).failed(), 1);
  EXPECT_EQ(executor_.starts(), 4);
}

TEST_F(JobRunnerTest, CancellingAJobDropsItsRunningTasksAndNoOthers) {
  const uint64_t number = Submit("abcd");
  Submit("z");
  AwaitRunning("abcz");
  ASSERT_THAT(jobs_.Cancel(number), IsOk());
  runner_->Wake();
  AwaitRunning("z");
  EXPECT_EQ(jobs_.Get(number).value().left_undone(), 4);
}

TEST_F(JobRunnerTest, TasksThatWereRunningAtAStopAreRunAgain) {
  const uint64_t number = Submit("ab");
  executor_.End("a");
  Await("its result", [&] { return jobs_.backlog() == 1; });
  RestartRunner();
  Await("the second start", [&] { return executor_.starts() == 3; });
  executor_.End("b");
  EXPECT_EQ(AwaitEnd(number).compiled(), 2);
}

TEST_F(JobRunnerTest, ATaskOfAnUnknownKindFailsAlone) {
  const uint64_t number = Submit("?a");
  executor_.End("a");
  EXPECT_EQ(AwaitEnd(number).compiled(), 1);
  EXPECT_THAT(jobs_.Findings(number).value().at(0).message(), HasSubstr("does not know this kind"));
}

}  // namespace
}  // namespace shadercache::testing

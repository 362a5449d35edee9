#pragma once

#include "base/periodic_task.h"
#include "server/farm/job_store.h"

namespace shadercache {

/// Keeps a few of each job's tasks running, and records how they end. The rest wait on disk, so
/// memory does not grow with a job. Thread-safe.
class JobRunner {
 public:
  using Executors = std::map<internal::Task::KindCase, TaskExecutor*>;

  /// `retry_pause` comes before a task, or a store that has failed, is tried again.
  JobRunner(JobStore& jobs, Executors executors,
            std::chrono::milliseconds retry_pause = std::chrono::milliseconds(200));
  ~JobRunner() { Stop(); }

  /// After a job has changed.
  void Wake() { thread_.Wake(); }

  /// Running tasks stay waiting in their jobs. Call it before the workers stop, whose interrupted
  /// work must not pass for failures.
  void Stop();

 private:
  using Clock = std::chrono::steady_clock;

  struct RunningTask {
    internal::Task task;
    std::shared_ptr<void> handle;
    int attempts = 0;
    // Set while it waits to be tried again.
    std::optional<Clock::time_point> retry_at;
  };

  struct RunningJob {
    // By position.
    std::map<uint64_t, RunningTask> tasks;
    uint64_t last_position = 0;
    // Those that the job store has yet to take.
    JobStore::Results results;
    bool is_held_up = false;
  };

  struct Ended {
    uint64_t job;
    uint64_t position;
    TaskResult result;
  };

  bool AdvanceAll();
  void TakeEnded();
  absl::Status Advance(const v1::Job& job, RunningJob& running);
  void StartTask(const v1::Job& job, uint64_t position, RunningTask& running);

  JobStore& jobs_;
  const Executors executors_;
  const std::chrono::milliseconds retry_pause_;
  // By number, for the runner's thread alone.
  std::map<uint64_t, RunningJob> running_;

  Mutex mutex_;
  std::vector<Ended> ended_ ABSL_GUARDED_BY(mutex_);
  PeriodicTask thread_;
};

}  // namespace shadercache

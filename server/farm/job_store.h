#pragma once

#include <map>

#include "server/farm/task.h"
#include "server/monitor/counters.h"
#include "server/state/data_folder.h"

namespace shadercache {

/// One batch for a job, sorted against the cache.
struct JobBatch {
  struct Waiting {
    internal::Task task;
    /// Its input, compressed, unless the store has that or an earlier task brings it.
    std::string frame;
  };

  std::vector<TaskResult> ended;
  std::vector<Waiting> waiting;
  /// What the job's pin holds from now on, if it has one.
  internal::PinnedKeys pinned;
};

/// The jobs, and the tasks that wait in them. The journal has each job as of its last change of
/// state. Its progress since, its tasks and their inputs are in the cache, and change together. If
/// the cache loses those, the job says so, and counts them as failed. Calls fail as farm.proto
/// says. Thread-safe.
class JobStore {
 public:
  /// By their positions in their job, in order.
  using Tasks = std::vector<std::pair<uint64_t, internal::Task>>;
  using Results = std::vector<std::pair<uint64_t, TaskResult>>;

  JobStore(DataFolder& data, Counters& counters);

  absl::StatusOr<v1::Job> Start(const v1::JobSpec& spec, bool afresh);
  absl::StatusOr<v1::Job> Add(uint64_t number, uint64_t offset, const std::string& tally,
                              JobBatch batch);
  absl::StatusOr<v1::Job> Seal(uint64_t number, const std::string& tally);
  /// With `has_other_work`, a job whose tasks have all ended is cancelled too.
  absl::StatusOr<v1::Job> Cancel(uint64_t number, bool has_other_work = false);

  absl::StatusOr<v1::Job> Get(uint64_t number) const;
  /// Without dry runs.
  std::vector<v1::Job> List() const;
  /// How many tasks wait in all jobs. It is not held up by a store that is slow to write.
  uint64_t backlog() const { return backlog_; }
  absl::StatusOr<std::vector<v1::Finding>> Findings(uint64_t number) const;

  /// Up to `limit` of those that wait after position `after`. Positions start at 1.
  absl::StatusOr<Tasks> Waiting(uint64_t number, uint64_t after, size_t limit) const;
  /// Passes over the positions that no longer wait.
  absl::Status Complete(uint64_t number, Results results);
  /// If the cache has none of the tasks that the job still waits for, counts them as failed, so
  /// that the job can end.
  absl::Status FailLostTasks(uint64_t number);

 private:
  using Change = std::function<absl::Status(v1::Job&, Transaction&)>;

  void Recover(const std::string& row, const v1::Job& recorded)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<v1::Job> Find(uint64_t number) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Keep(const v1::Job& job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<v1::Job> Apply(v1::Job job, const Change& change)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<v1::Job> DropTasks(v1::Job job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status ForgetOldJobs() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool HasRoomFor(const JobBatch& batch) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status PinResults(const v1::JobSpec& spec, Results& results);
  void CountAsRequest(const v1::Job& job, const TaskResult& result) const;

  DataFolder& data_;
  Store& store_;
  Counters& counters_;
  std::atomic<uint64_t> backlog_ = 0;

  mutable Mutex mutex_;
  std::map<uint64_t, v1::Job> jobs_ ABSL_GUARDED_BY(mutex_);
};

inline bool IsUnfinished(const v1::Job& job) {
  return job.state() == v1::JOB_STATE_OPEN || job.state() == v1::JOB_STATE_RUNNING;
}

}  // namespace shadercache

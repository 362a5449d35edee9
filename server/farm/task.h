#pragma once

#include <functional>
#include <memory>

#include "proto/identity/digest.h"
#include "server/monitor/activity.h"
#include "shadercache/internal/farm.pb.h"
#include "shadercache/v1/farm.pb.h"

namespace shadercache {

/// How one of a job's tasks ended.
struct TaskResult {
  std::string name;
  absl::Status error;
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  /// For a fallback.
  std::string reason;
  /// Empty unless it needed no work.
  std::optional<Tier> cached_in;
  Cost cost;
  /// Otherwise, why it did.
  v1::MissReason miss;
  /// The entries that it takes to serve the result, which a job's pin must hold.
  std::vector<Digest> keys;
  /// For an error, the key of the entry that holds it.
  std::optional<Digest> refusal;
};

/// Runs one kind of `internal::Task`. A new kind of job is a field of that message and one of
/// these, given to `JobRunner`. Thread-safe.
class TaskExecutor {
 public:
  /// Is called from any thread, and does not block. After ResourceExhausted the task is run again,
  /// and after Unavailable a few times more.
  using Done = std::function<void(TaskResult)>;

  virtual ~TaskExecutor() = default;

  /// How many of a job's tasks it takes to keep all who could run them busy.
  virtual size_t window(const v1::JobSpec& spec) const = 0;
  /// Calls `done` once, unless the handle that it returns has gone by then.
  virtual std::shared_ptr<void> Start(const v1::JobSpec& spec, const internal::Task& task,
                                      Done done) = 0;
  /// Drops the work of tasks whose handles have gone.
  virtual void DropAbandoned() = 0;
};

}  // namespace shadercache

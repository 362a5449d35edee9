#pragma once

#include <atomic>

#include <absl/status/statusor.h>

#include "shadercache/internal/worker.pb.h"

namespace shadercache {

/// Runs jobs one at a time. The daemon's workers are processes; tests have their own. For one
/// thread, apart from the atomic members.
class Worker {
 public:
  struct Result {
    /// The worker's answer, which may be an error, or the status of `ChildProcess` if it was lost.
    absl::StatusOr<internal::WorkerMessage> answer;
    /// Which module the driver had last.
    internal::Subject subject = internal::SUBJECT_NONE;
  };

  virtual ~Worker() = default;

  /// Starts the worker now, so that the next job need not wait for that.
  virtual absl::Status Start() = 0;
  virtual Result Run(const internal::Job& job) = 0;

  /// While this is set, `Run` ends with Cancelled.
  std::atomic<bool> interrupted = false;
  std::atomic<uint64_t> restarts = 0;
};

}  // namespace shadercache

#pragma once

#include <atomic>
#include <memory>

#include "proto/process/child_process.h"
#include "shadercache/internal/worker.pb.h"

namespace shadercache {

/// The daemon's hold on one long-lived worker, which it starts when needed and replaces when lost.
/// For one thread, which must live as long as it does, apart from the atomic members.
class WorkerProcess {
 public:
  struct Ending {
    /// The worker's answer, which may be an error, or how it was lost, as `ChildProcess` says.
    absl::StatusOr<internal::WorkerMessage> answer;
    /// How far it got.
    internal::Subject subject = internal::SUBJECT_NONE;
  };

  /// The worker will not be able to open the files and folders in `hidden`. With no `niceness` it
  /// has the daemon's.
  explicit WorkerProcess(std::vector<std::string> hidden, int niceness = 0)
      : hidden_(std::move(hidden)), niceness_(niceness) {}

  /// Starts the process now, to spare the next job the wait.
  absl::Status Start();
  /// Ends the process. The next job starts another.
  void Stop() { child_ = nullptr; }
  /// The job's driver limits hold from one of the worker's progress reports to the next.
  Ending Run(const internal::Job& job);

  /// While it is set, `Run` ends with Cancelled.
  std::atomic<bool> interrupted = false;
  std::atomic<uint64_t> restarts = 0;

 private:
  absl::StatusOr<internal::WorkerMessage> Converse(const internal::Job& job, Ending& ending);

  absl::Status OpenDevice(const internal::Job& job);

  const std::vector<std::string> hidden_;
  const int niceness_;
  std::unique_ptr<ChildProcess> child_;
  bool has_device_ = false;
};

}  // namespace shadercache

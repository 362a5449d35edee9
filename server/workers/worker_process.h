#pragma once

#include <atomic>
#include <memory>

#include "base/child_process.h"
#include "server/workers/worker.h"

namespace shadercache {

/// One long-lived worker process, which is started when needed and replaced when lost.
/// For one thread, which must outlive the process, apart from the atomic members.
class WorkerProcess final : public Worker {
 public:
  /// The worker will not be able to open the files and folders in `hidden`. A `niceness` of 0
  /// keeps the daemon's.
  explicit WorkerProcess(std::vector<std::string> hidden, int niceness = 0)
      : hidden_(std::move(hidden)), niceness_(niceness) {}

  absl::Status Start() override;
  /// Ends the process. The next job starts another.
  void Stop() { child_ = nullptr; }
  /// The job's driver limits hold from one of the worker's progress reports to the next.
  Result Run(const internal::Job& job) override;

 private:
  absl::StatusOr<internal::WorkerMessage> SendAndReceive(const internal::Job& job,
                                                         internal::Subject& subject);
  absl::Status OpenDevice(const internal::Job& job);

  const std::vector<std::string> hidden_;
  const int niceness_;
  std::unique_ptr<ChildProcess> child_;
  bool has_device_ = false;
};

}  // namespace shadercache

#pragma once

#include "server/compile/dispatcher.h"
#include "server/farm/task.h"
#include "server/farm/work_queue.h"

namespace shadercache {

/// For the items of a job.
absl::StatusOr<BatchReader> ReaderFor(const Toolset& tools, const v1::JobSpec& spec);

TaskResult ResultOf(const std::string& name, const Answer& answer);

/// Runs the tasks that compile a shader: on any daemon of the fleet if it can, and otherwise here.
class ShaderExecutor final : public TaskExecutor {
 public:
  /// `local_window` keeps this daemon's workers busy.
  ShaderExecutor(const Toolset& tools, Dispatcher& dispatcher, WorkQueue& queue,
                 size_t local_window)
      : tools_(tools), dispatcher_(dispatcher), queue_(queue), local_window_(local_window) {}

  size_t window(const v1::JobSpec& spec) const override;
  std::shared_ptr<void> Start(const v1::JobSpec& spec, const internal::Task& task,
                              Done done) override;
  void DropAbandoned() override { dispatcher_.DropAbandoned(); }

 private:
  bool Shares(const v1::JobSpec& spec) const;

  const Toolset& tools_;
  Dispatcher& dispatcher_;
  WorkQueue& queue_;
  const size_t local_window_;
};

}  // namespace shadercache

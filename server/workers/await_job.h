#pragma once

#include <future>

#include "base/status_macros.h"
#include "server/workers/scheduler.h"

namespace shadercache {

/// Whether the one who waits has gone.
using HasGone = std::function<bool()>;

/// Has `task` run on a worker, and blocks until it is done or the caller has gone. The task may
/// outlive the call. `bytes` is the memory that it holds.
template <typename Result>
absl::StatusOr<Result> AwaitJob(const HasGone& has_gone, Scheduler& scheduler, size_t bytes,
                                std::function<absl::StatusOr<Result>(Worker&)> task) {
  const auto promise = std::make_shared<std::promise<absl::StatusOr<Result>>>();
  auto future = promise->get_future();
  ASSIGN_OR_RETURN(
      const Scheduler::Ticket ticket,
      scheduler.Submit(Priority::kEngine, bytes, [promise, task = std::move(task)](Worker& worker) {
        promise->set_value(task(worker));
      }));
  while (future.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout) {
    if (!has_gone()) continue;
    scheduler.Withdraw(ticket);
    return absl::CancelledError();
  }
  return future.get();
}

/// For a job that is run once, as it is.
absl::StatusOr<internal::WorkerMessage> AwaitOnce(const HasGone& has_gone, Scheduler& scheduler,
                                                  internal::Job job);

}  // namespace shadercache

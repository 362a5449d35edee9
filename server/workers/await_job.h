#pragma once

#include <future>

#include "base/status_macros.h"
#include "server/workers/toolset.h"
#include "server/workers/worker_pools.h"

namespace shadercache {

/// Returns true once the caller has cancelled or disconnected.
using HasGone = std::function<bool()>;

/// Runs `task` on a worker, and blocks until it is done or the caller has gone. The task may
/// outlive the call. `bytes` is the memory that the task holds.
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

/// Awaits `RunOnce`.
absl::StatusOr<internal::WorkerMessage> AwaitOnce(const HasGone& has_gone, Scheduler& scheduler,
                                                  internal::Job job);

/// Runs a `CompareJob` without a device, which leaves only the proof and the static checks.
absl::StatusOr<internal::Comparison> AwaitProof(const HasGone& has_gone, Scheduler& compilers,
                                                internal::Job job);

/// Like `AwaitProof`, but if the proof fails, also runs the two modules side by side on the device.
absl::StatusOr<internal::Comparison> AwaitComparison(const HasGone& has_gone, const Toolset& tools,
                                                     WorkerPools& pools, internal::Job job);

}  // namespace shadercache

#include "server/workers/await_job.h"

#include "server/workers/run_job.h"

namespace shadercache {

absl::StatusOr<internal::WorkerMessage> AwaitOnce(const HasGone& has_gone, Scheduler& scheduler,
                                                  internal::Job job) {
  const size_t bytes = job.ByteSizeLong();
  return AwaitJob<internal::WorkerMessage>(
      has_gone, scheduler, bytes,
      [job = std::move(job)](Worker& worker) { return RunOnce(worker, job); });
}

}  // namespace shadercache

#include "server/workers/await_job.h"

#include "server/workers/run_job.h"

namespace shadercache {
namespace {

absl::StatusOr<internal::Comparison> AwaitRunCompare(const HasGone& has_gone, Scheduler& pool,
                                                     v1::Check setting, internal::Job job) {
  const size_t bytes = job.ByteSizeLong();
  return AwaitJob<internal::Comparison>(
      has_gone, pool, bytes, [setting = std::move(setting), job = std::move(job)](Worker& worker) {
        return RunCompare(worker, setting, job);
      });
}

}  // namespace

absl::StatusOr<internal::WorkerMessage> AwaitOnce(const HasGone& has_gone, Scheduler& scheduler,
                                                  internal::Job job) {
  const size_t bytes = job.ByteSizeLong();
  return AwaitJob<internal::WorkerMessage>(
      has_gone, scheduler, bytes,
      [job = std::move(job)](Worker& worker) { return RunOnce(worker, job); });
}

absl::StatusOr<internal::Comparison> AwaitProof(const HasGone& has_gone, Scheduler& compilers,
                                                internal::Job job) {
  return AwaitRunCompare(has_gone, compilers, {}, std::move(job));
}

absl::StatusOr<internal::Comparison> AwaitComparison(const HasGone& has_gone, const Toolset& tools,
                                                     WorkerPools& pools, internal::Job job) {
  ASSIGN_OR_RETURN(internal::Comparison comparison, AwaitProof(has_gone, pools.compile, job));
  if (comparison.proof().outcome() == v1::PROOF_OUTCOME_PROVED) return comparison;
  const DeviceInfo& device = tools.device->Await();
  if (!device.setting) return comparison;
  job.set_device(device.found_device);
  ASSIGN_OR_RETURN(internal::Comparison run,
                   AwaitRunCompare(has_gone, pools.device, *device.setting, std::move(job)));
  *comparison.mutable_check() = std::move(*run.mutable_check());
  return comparison;
}

}  // namespace shadercache

#include "server/cache/explanation.h"

namespace shadercache {

v1::Explanation Explain(const Toolset& tools, const Digest& key, const internal::Entry& entry) {
  v1::Explanation explanation;
  explanation.set_key(key.bytes());
  explanation.set_cached(true);
  *explanation.mutable_miss() = entry.miss();
  explanation.set_name(entry.name());
  if (const v1::Error* refusal = RefusalFor(entry, v1::VERIFY_POLICY_BEST_EFFORT)) {
    *explanation.mutable_refusal() = *refusal;
    return explanation;
  }
  const Decision decision = DecideForDisplay(entry);
  explanation.set_verdict(decision.verdict);
  explanation.set_reason(std::string(decision.reason));
  explanation.set_culprit(entry.fault().culprit());
  v1::Evidence& evidence = *explanation.mutable_evidence() =
      EvidenceOf(entry, decision.serves_reference);
  if (evidence.smoke_test() == v1::SMOKE_TEST_PENDING && !tools.device->may_have_device())
    evidence.set_smoke_test(v1::SMOKE_TEST_NO_DEVICE);
  *explanation.mutable_report() = entry.report();
  return explanation;
}

absl::StatusOr<internal::Files> MakeReproducer(const Toolset& tools, EntryCache& cache,
                                               EntryChecker& checker, Scheduler& pool,
                                               const Digest& key, const HasGone& has_gone) {
  const DeviceInfo& device = tools.device->Await();
  if (const std::optional<internal::Entry> entry = cache.Peek(key);
      device.setting && entry && entry->fault().not_proved() && NextCheck(key, *entry)) {
    const auto seek = [&checker, key](Worker& worker) -> absl::StatusOr<bool> {
      RETURN_IF_ERROR(checker.Finish(key, worker));
      return true;
    };
    RETURN_IF_ERROR(AwaitJob<bool>(has_gone, pool, 0, seek).status());
  }
  std::optional<internal::Compiled> stored = cache.FindWhole(key);
  if (!stored) return NotCached();
  if (!stored->entry().has_fault())
    return absl::FailedPreconditionError("it has no fault of the optimiser to reproduce");
  const ToolchainChoice toolchain = NearestToolchain(tools, stored->entry());
  if (toolchain.toolchain->version() != stored->entry().report().toolchain())
    return absl::FailedPreconditionError("the daemon no longer has that toolchain");
  ASSIGN_OR_RETURN(internal::Job job, JobFor(tools, toolchain));
  if (device.setting) job.set_device(device.found_device);
  *job.mutable_reproduce() = *std::move(stored);
  ASSIGN_OR_RETURN(internal::WorkerMessage answer, AwaitOnce(has_gone, pool, std::move(job)));
  return std::move(*answer.mutable_files());
}

}  // namespace shadercache

#include "server/cache/explanation.h"

namespace shadercache {

v1::Explanation Explain(const Setup& /*setup*/, const Digest& key, const internal::Entry& entry) {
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
  *explanation.mutable_report() = entry.report();
  return explanation;
}

absl::StatusOr<internal::Files> MakeReproducer(const Setup& setup, EntryCache& cache,
                                               Scheduler& scheduler, const Digest& key,
                                               const HasGone& has_gone) {
  std::optional<internal::Compiled> stored = cache.FindWhole(key);
  if (!stored) return NotCached();
  if (!stored->entry().has_fault())
    return absl::FailedPreconditionError("it has no fault of the optimiser to reproduce");
  ASSIGN_OR_RETURN(const ShaderRequest request, RequestOf(setup, stored->entry()));
  ASSIGN_OR_RETURN(internal::Job job, JobFor(setup, request.toolchain));
  *job.mutable_reproduce() = *std::move(stored);
  ASSIGN_OR_RETURN(internal::WorkerMessage answer, AwaitOnce(has_gone, scheduler, std::move(job)));
  return std::move(*answer.mutable_files());
}

}  // namespace shadercache

#include "server/admin/explanation.h"

#include "base/status_macros.h"
#include "server/cache/evidence.h"

namespace shadercache {
namespace {

// Whoever has the same bytes may have the entry, but not another project's names or macros.
v1::Explanation WithinProjectsOf(const Grant& grant, const TieredCache& cache,
                                 const std::string& project, v1::Explanation explanation) {
  if (!grant.Covers(project)) {
    explanation.clear_name();
    explanation.clear_miss();
  }
  if (grant.projects.empty() || explanation.miss().nearest_key().empty()) return explanation;
  const std::optional<internal::Entry> nearest =
      cache.local().Read(Digest::Trusted(explanation.miss().nearest_key()));
  if (!nearest || !grant.Covers(nearest->project())) {
    explanation.mutable_miss()->clear_nearest_key();
    for (v1::OptionChange& change : *explanation.mutable_miss()->mutable_changes())
      change.clear_was();
  }
  return explanation;
}

v1::Explanation ExplainTo(const Grant& grant, const TieredCache& cache,
                          const ResolvedEntry& found) {
  return WithinProjectsOf(grant, cache, found.named().entry().project(),
                          Explain(cache.tools(), found));
}

}  // namespace

ResolvedEntry PeekLive(const TieredCache& cache, const Digest& key) {
  ResolvedEntry found = cache.local().Peek(key);
  return cache.policy().IsLive(found) ? found : ResolvedEntry();
}

v1::Explanation Explain(const Toolset& tools, const ResolvedEntry& found) {
  const internal::Entry entry = found.Merged();
  v1::Explanation explanation;
  explanation.set_key(found.key().bytes());
  explanation.set_cached(true);
  *explanation.mutable_miss() = entry.miss();
  explanation.set_name(entry.name());
  explanation.set_compiler(entry.compiler());
  if (const v1::Error* refusal = RefusalFor(entry, v1::VERIFY_POLICY_BEST_EFFORT)) {
    *explanation.mutable_refusal() = *refusal;
    return explanation;
  }
  const Selection selection = SelectForDisplay(entry);
  explanation.set_verdict(selection.verdict);
  explanation.set_reason(std::string(selection.reason));
  explanation.set_culprit(entry.fault().culprit());
  v1::Evidence& evidence = *explanation.mutable_evidence() =
      EvidenceOf(entry, selection.is_reference);
  if (evidence.smoke_test() == v1::SMOKE_TEST_PENDING && !tools.device->may_have_device())
    evidence.set_smoke_test(v1::SMOKE_TEST_NO_DEVICE);
  *explanation.mutable_report() = entry.report();
  return explanation;
}

absl::StatusOr<Digest> KeyVisibleTo(const Grant& grant, const TieredCache& cache,
                                    const std::string& bytes) {
  const std::optional<Digest> key = Digest::FromBytes(bytes);
  if (!key) return absl::InvalidArgumentError("a key must have 32 bytes");
  if (grant.projects.empty()) return *key;
  Store& store = cache.local().store();
  store.FlushTouches().IgnoreError();
  ASSIGN_OR_RETURN(const std::optional<AccessStats> stats, store.view().StatsOf(*key));
  const auto has_used = [&](const std::string& project) {
    return std::ranges::count(stats->projects, IdOfProject(project)) > 0;
  };
  if (stats && std::ranges::any_of(grant.projects, has_used)) return *key;
  return NotCached();
}

absl::StatusOr<v1::Explanation> ExplainKey(const Grant& grant, const TieredCache& cache,
                                           const std::string& bytes) {
  ASSIGN_OR_RETURN(const Digest key, KeyVisibleTo(grant, cache, bytes));
  const ResolvedEntry found = cache.local().Find(key);
  if (cache.policy().IsLive(found)) return ExplainTo(grant, cache, found);
  const auto removal =
      cache.local().RemovalOf(found.alias != nullptr ? TargetOf(found.alias->entry()) : key);
  if (!found && !removal) return NotCached();
  v1::Explanation explanation;
  explanation.set_key(bytes);
  explanation.mutable_miss()->set_cause(found ? v1::MISS_CAUSE_PURGED : CauseOf(removal->cause));
  return explanation;
}

absl::StatusOr<v1::Explanation> ExplainItem(const Grant& grant, const TieredCache& cache,
                                            const MissDiagnosis& diagnosis,
                                            const v1::Batch& batch) {
  ASSIGN_OR_RETURN(const BatchReader reader, BatchReader::Open(cache.tools(), batch));
  const v1::Item& item = batch.items(0);
  ASSIGN_OR_RETURN(ShaderRequest request, reader.Read(item));
  if (GoesToNewerToolchain(request, cache.Peek(request))) request = request.ForNewerToolchain();
  ResolvedEntry found = cache.Find(request);
  if (!cache.policy().IsLive(found))
    found = cache.Fetch(request, TieredCache::Fetching::kOnlyToLook);

  if (!cache.policy().IsLive(found)) {
    v1::Explanation explanation;
    explanation.set_name(item.name());
    // A large input has been uploaded.
    const auto uploaded = cache.local().FindBlob(request.input);
    const std::string& input = uploaded != nullptr ? *uploaded : item.input().data();
    if (KindOf(input) == InputKind::kCommand)
      RETURN_IF_ERROR(cache.tools().CompilerFor(input).status());
    *explanation.mutable_miss() = diagnosis.Diagnose(request, item.project(), item.name(), input);
    return WithinProjectsOf(grant, cache, item.project(), std::move(explanation));
  }
  v1::Explanation explanation = ExplainTo(grant, cache, found);
  if (cache.policy().Decide(found, request.policy).is_final()) return explanation;
  explanation.clear_miss();
  explanation.mutable_miss()->set_cause(v1::MISS_CAUSE_UNCHECKED);
  return explanation;
}

absl::StatusOr<internal::Files> MakeReproducer(const TieredCache& cache, DeviceChecker& checker,
                                               Scheduler& pool, const Digest& key,
                                               const HasGone& has_gone) {
  const ResolvedEntry found = PeekLive(cache, key);
  if (!found) return NotCached();
  const Digest target = found.target->key();
  const DeviceInfo& device = cache.tools().device->Await();
  if (device.setting && found.entry().fault().not_proved() && NextCheck(target, found.entry())) {
    const auto seek_counterexample = [&checker, target](Worker& worker) -> absl::StatusOr<bool> {
      RETURN_IF_ERROR(checker.RunPendingChecks(target, worker));
      return true;
    };
    RETURN_IF_ERROR(AwaitJob<bool>(has_gone, pool, 0, seek_counterexample).status());
  }
  std::optional<internal::Compiled> stored = cache.local().Load(target);
  if (!stored) return NotCached();
  if (!stored->entry().has_fault())
    return absl::FailedPreconditionError("it has no fault of the optimiser to reproduce");
  const ToolchainChoice toolchain = NearestToolchain(cache.tools(), stored->entry());
  if (toolchain.toolchain->version() != stored->entry().report().toolchain())
    return absl::FailedPreconditionError("the daemon no longer has that toolchain");
  ASSIGN_OR_RETURN(internal::Job job, JobFor(cache.tools(), toolchain));
  if (device.setting) job.set_device(device.found_device);
  // The files may go to another project.
  stored->mutable_entry()->clear_name();
  *job.mutable_reproduce() = *std::move(stored);
  ASSIGN_OR_RETURN(internal::WorkerMessage answer, AwaitOnce(has_gone, pool, std::move(job)));
  return std::move(*answer.mutable_files());
}

}  // namespace shadercache

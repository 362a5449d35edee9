#pragma once

#include "server/cache/miss_diagnosis.h"
#include "server/common/keyed_mutex.h"
#include "server/monitor/counters.h"
#include "server/workers/worker.h"

namespace shadercache {

/// A request with all that compiling it takes.
struct CompileRequest {
  ShaderRequest shader;
  std::string name;
  std::string project;
  /// Null if the client sent only a digest.
  std::shared_ptr<const std::string> input;
};

/// An entry that is at hand with its modules, whatever the store has.
struct BuildResult {
  ResolvedEntry found;
  /// The target's.
  internal::Compiled compiled;
  /// What was made or changed on the way, the target first.
  std::vector<RemoteCache::Upload> uploads;
  bool was_compiled = false;
  /// Otherwise, why the stored entry needed work, if it did.
  v1::MissCause miss_cause = v1::MISS_CAUSE_UNSPECIFIED;
  absl::Status store_error;
};

/// Has a worker do what `ServingPolicy` says that a request's entry lacks, short of a smoke test,
/// and stores the result. Thread-safe.
class EntryBuilder {
 public:
  EntryBuilder(const TieredCache& cache, const MissDiagnosis& diagnosis, Counters& counters)
      : cache_(cache), diagnosis_(diagnosis), counters_(counters) {}

  /// Fails only for a fault that may pass, since a refusal is an entry.
  absl::StatusOr<BuildResult> Build(const CompileRequest& request, Worker& worker) {
    return Build(request, {}, worker);
  }

  /// Whether a limit shaped the entry that `Retry` would not have.
  bool DeservesRetry(const internal::Entry& entry) const;
  /// Makes the entry anew, with more time, if it still deserves that.
  absl::StatusOr<BuildResult> Retry(const CompileRequest& request, Worker& worker) {
    return Build(request, {.is_retry = true}, worker);
  }

 private:
  struct Mode {
    bool is_retry = false;
    // The input is what a source became, so nobody asked for it.
    bool is_for_source = false;
  };

  absl::StatusOr<BuildResult> Build(const CompileRequest& request, Mode mode, Worker& worker);
  BuildResult LoadStored(const ShaderRequest& request) const;
  absl::StatusOr<BuildResult> Compile(CompileRequest request, Mode mode, Worker& worker);
  absl::StatusOr<BuildResult> CompileSource(const CompileRequest& request, internal::Entry alias,
                                            Worker& worker);
  absl::StatusOr<BuildResult> CompileCommand(const CompileRequest& request, internal::Entry label,
                                             Worker& worker);
  absl::Status Prove(const CompileRequest& request, BuildResult& result, Worker& worker);
  void DropCandidate(std::string_view reason, BuildResult& result);

  absl::StatusOr<internal::WorkerMessage> RunFrontEnd(const internal::Job& job, v1::Report& report,
                                                      Worker& worker);
  absl::StatusOr<BuildResult> BuildTarget(const CompileRequest& request,
                                          const ShaderRequest& target, const std::string& module,
                                          Worker& worker);
  BuildResult StoreAlias(const CompileRequest& request, internal::Compiled alias,
                         const v1::Report& front_end_report, BuildResult target);
  absl::StatusOr<internal::Compiled> RunOptimiser(const CompileRequest& request, internal::Job job,
                                                  Worker& worker);
  absl::StatusOr<BuildResult> StoreOutcome(const CompileRequest& request,
                                           const internal::Entry& label,
                                           absl::StatusOr<internal::Compiled> outcome);
  CachedEntry Store(const CompileRequest& request, internal::Compiled& compiled,
                    BuildResult& result);
  void Update(internal::Compiled changed, v1::MissCause cause, BuildResult& result);

  const TieredCache& cache_;
  const MissDiagnosis& diagnosis_;
  Counters& counters_;
  // Many sources become the same SPIR-V, so builds of different keys can meet at one entry. A
  // source waits for its SPIR-V and never the other way round, so this cannot deadlock.
  KeyedMutex building_;
};

}  // namespace shadercache

#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "base/mutex.h"
#include "proto/command/uncached.h"
#include "server/common/log.h"
#include "server/monitor/activity.h"
#include "server/monitor/request_log.h"
#include "shadercache/v1/admin.pb.h"

namespace shadercache {

/// Counts events since the daemon started. Thread-safe.
class Counters {
 public:
  /// Projects after the first `max_projects` are counted together.
  explicit Counters(size_t max_projects) : max_projects_(max_projects) {}

  /// These three ignore a request whose nonzero id was counted recently, so a retry counts once.
  /// Misses and errors go to the log too.
  void CountHit(const RequestLabels& request, Tier tier, const Cost& cost);
  void CountMiss(const RequestLabels& request, const v1::MissReason& reason);
  void CountError(const RequestLabels& request, std::string_view message = {});
  bool HasCounted(const RequestLabels& request);

  void CountLocalHits(uint64_t count, const Cost& each);
  /// Counts each try that finds the queue full, and a request's first such try as a miss.
  void CountTurnedAway(const RequestLabels& request);
  /// Also logs a warning, at most once a second.
  void CountRefusedConnection();
  void CountCompile();
  void CountSourceCompile();
  void CountCommand(const std::string& compiler);
  void CountUncached(command::Uncached reason, uint32_t count);
  void CountProof(v1::ProofOutcome outcome);
  void CountCheck(const v1::Check& check);
  void CountFailedAudit();
  void CountVerdict(v1::Verdict verdict);
  void Time(Step step, std::chrono::nanoseconds taken);

  RequestLog& log() { return log_; }

  /// Sets only the fields that count events.
  v1::Stats Snapshot();
  /// Returns the activity since the last call.
  v1::Activity TakeRecentActivity();

 private:
  // A hit adds to these structs, which is much quicker than adding to a protobuf map.
  struct Row {
    std::array<uint64_t, kTierNames.size()> hits{};
    std::array<uint64_t, v1::MissCause_ARRAYSIZE> misses{};
    uint64_t errors = 0;
    Cost saved;

    v1::Requests ToProto() const;
  };
  struct Histogram {
    std::array<uint64_t, kBucketMicros.size() + 1> counts{};
    uint64_t nanos = 0;
  };

  // Returns null for a request that has been counted.
  Row* RowFor(const RequestLabels& request) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Moves `rows_`, `histograms_` and `unflushed_` into `stats_` and `untaken_`.
  void Flush() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t max_projects_;
  OnceASecond refusal_line_;
  RequestLog log_;
  Mutex mutex_;
  // Indexed by project, and then by traffic.
  absl::flat_hash_map<std::string, std::array<Row, 2>> rows_ ABSL_GUARDED_BY(mutex_) = {
      {kNoProject, {}}};
  std::array<Histogram, kStepNames.size()> histograms_ ABSL_GUARDED_BY(mutex_);
  v1::Activity unflushed_ ABSL_GUARDED_BY(mutex_);
  v1::Activity untaken_ ABSL_GUARDED_BY(mutex_);
  v1::Stats stats_ ABSL_GUARDED_BY(mutex_);
  // When `recent_ids_` is full, it replaces `older_ids_`.
  absl::flat_hash_set<uint64_t> recent_ids_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<uint64_t> older_ids_ ABSL_GUARDED_BY(mutex_);
};

/// Times a step, from construction to destruction.
class Stopwatch {
 public:
  Stopwatch(Counters& counters, Step step) : counters_(counters), step_(step) {}
  ~Stopwatch() { counters_.Time(step_, std::chrono::steady_clock::now() - start_); }

 private:
  Counters& counters_;
  const Step step_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace shadercache

#pragma once

#include <mutex>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "server/monitor/activity.h"
#include "shadercache/v1/admin.pb.h"

namespace shadercache {

/// Who asked for one shader.
struct RequestLabels {
  explicit RequestLabels(const v1::Item& item)
      : id(item.ask_id()), project(item.project()), is_farm(item.traffic() == v1::TRAFFIC_FARM) {}
  /// One of a job's.
  explicit RequestLabels(const std::string& of_project) : project(of_project), is_farm(true) {}

  uint64_t id = 0;
  const std::string& project;
  bool is_farm;
};

/// What has happened since the daemon started. Thread-safe.
class Counters {
 public:
  /// Projects after the first `max_projects` are counted together.
  explicit Counters(size_t max_projects) : max_projects_(max_projects) {}

  /// These three pass over an ask whose id, unless that is 0, was counted lately.
  void CountHit(const RequestLabels& ask, Tier tier, const Cost& cost);
  void CountMiss(const RequestLabels& ask, const v1::MissReason& reason);
  void CountError(const RequestLabels& ask);
  bool HasCounted(const RequestLabels& ask);

  void CountLocalHits(uint64_t count, const Cost& each);
  /// Each try, and the first as a miss.
  void CountTurnedAway(const RequestLabels& ask);
  void CountCompile();
  void CountSourceCompile();
  void CountProof(v1::ProofOutcome outcome);
  void CountCheck(const v1::Check& check);
  void CountFailedAudit();
  void CountVerdict(v1::Verdict verdict);
  void Time(Step step, std::chrono::nanoseconds taken);

  /// With only the counts of events set.
  v1::Stats Snapshot();
  /// All since the last call.
  v1::Activity TakeNews();

 private:
  // A hit adds to these, which is much quicker than adding to a message.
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

  // These need `mutex_`. The first is null for an ask that has been counted.
  Row* RowFor(const RequestLabels& ask);
  void Settle();

  const size_t max_projects_;
  std::mutex mutex_;
  // By project, and then by traffic.
  absl::flat_hash_map<std::string, std::array<Row, 2>> rows_ = {{kNoProject, {}}};
  std::array<Histogram, kStepNames.size()> histograms_;
  v1::Activity unsettled_;
  v1::Activity news_;
  v1::Stats stats_;
  // When the recent ids grow too many they become the older ones, whose own are forgotten.
  absl::flat_hash_set<uint64_t> recent_ids_;
  absl::flat_hash_set<uint64_t> older_ids_;
};

/// Times a step, from now until it goes.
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

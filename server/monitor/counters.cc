#include "server/monitor/counters.h"

#include <algorithm>

#include "proto/conversions.h"

namespace shadercache {
namespace {

constexpr size_t kIdsRemembered = 200'000;

}  // namespace

v1::Requests Counters::Row::ToProto() const {
  v1::Requests requests;
  for (size_t tier = 0; tier < hits.size(); ++tier) {
    if (hits[tier] > 0) (*requests.mutable_hits())[kTierNames[tier]] = hits[tier];
  }
  for (size_t cause = 0; cause < misses.size(); ++cause) {
    if (misses[cause] > 0)
      (*requests.mutable_misses())[Name(static_cast<v1::MissCause>(cause))] = misses[cause];
  }
  requests.set_errors(errors);
  requests.set_saved_bytes(saved.input_bytes);
  requests.set_saved_micros(saved.micros);
  return requests;
}

Counters::Row* Counters::RowFor(const RequestLabels& request) {
  if (request.id != 0 &&
      (older_ids_.contains(request.id) || !recent_ids_.insert(request.id).second))
    return nullptr;
  if (recent_ids_.size() >= kIdsRemembered) older_ids_ = std::exchange(recent_ids_, {});
  auto found = request.project.empty() ? rows_.find(kNoProject) : rows_.find(request.project);
  if (found == rows_.end())
    found =
        rows_.try_emplace(rows_.size() <= max_projects_ ? request.project : kOtherProjects).first;
  return &found->second[request.is_farm ? v1::TRAFFIC_FARM : v1::TRAFFIC_ENGINE];
}

bool Counters::HasCounted(const RequestLabels& request) {
  const MutexLock lock(mutex_);
  return recent_ids_.contains(request.id) || older_ids_.contains(request.id);
}

void Counters::CountHit(const RequestLabels& request, Tier tier, const Cost& cost) {
  const MutexLock lock(mutex_);
  Row* const row = RowFor(request);
  if (row == nullptr) return;
  ++row->hits[static_cast<size_t>(tier)];
  row->saved.input_bytes += cost.input_bytes;
  row->saved.micros += cost.micros;
}

void Counters::CountMiss(const RequestLabels& request, const v1::MissReason& reason) {
  const MutexLock lock(mutex_);
  Row* const row = RowFor(request);
  if (row == nullptr) return;
  // Another daemon's entry may give no cause, or one that this version does not know.
  const bool is_known = reason.cause() != 0 && v1::MissCause_IsValid(reason.cause());
  v1::MissReason listed = reason;
  if (!is_known) listed.set_cause(v1::MISS_CAUSE_NEW_SHADER);
  ++row->misses[listed.cause()];
  log_.AddMiss(request, listed);
  if (request.is_farm || reason.cause() != v1::MISS_CAUSE_OTHER_OPTIONS) return;
  for (const v1::OptionChange& change : reason.changes())
    ++(*unflushed_.mutable_changed_options())[change.option()];
}

void Counters::CountError(const RequestLabels& request, std::string_view message) {
  const MutexLock lock(mutex_);
  Row* const row = RowFor(request);
  if (row == nullptr) return;
  ++row->errors;
  log_.AddError(request, message);
}

void Counters::CountLocalHits(uint64_t count, const Cost& each) {
  const MutexLock lock(mutex_);
  unflushed_.set_local_hits(unflushed_.local_hits() + count);
  unflushed_.set_locally_saved_micros(unflushed_.locally_saved_micros() + count * each.micros);
}

void Counters::CountTurnedAway(const RequestLabels& request) {
  v1::MissReason reason;
  reason.set_cause(v1::MISS_CAUSE_QUEUE_FULL);
  CountMiss(request, reason);
  const MutexLock lock(mutex_);
  stats_.set_turned_away(stats_.turned_away() + 1);
}

void Counters::CountRefusedConnection() {
  if (refusal_line_.IsDue()) LogWarning("refused a connection, since too many are open");
  const MutexLock lock(mutex_);
  stats_.set_refused_connections(stats_.refused_connections() + 1);
}

void Counters::CountCompile() {
  const MutexLock lock(mutex_);
  stats_.set_compiles(stats_.compiles() + 1);
}

void Counters::CountSourceCompile() {
  const MutexLock lock(mutex_);
  stats_.set_source_compiles(stats_.source_compiles() + 1);
}

void Counters::CountCommand(const std::string& compiler) {
  const MutexLock lock(mutex_);
  ++(*stats_.mutable_commands())[compiler];
}

void Counters::CountUncached(command::Uncached reason, uint32_t count) {
  const MutexLock lock(mutex_);
  (*stats_.mutable_uncached_commands())[Name(reason)] += count;
}

void Counters::CountProof(v1::ProofOutcome outcome) {
  const MutexLock lock(mutex_);
  ++(*stats_.mutable_proofs())[Name(outcome)];
}

void Counters::CountCheck(const v1::Check& check) {
  Time(Step::kVerify, std::chrono::microseconds(check.micros()));
  const MutexLock lock(mutex_);
  stats_.set_verifications(stats_.verifications() + 1);
  stats_.set_validation_messages(stats_.validation_messages() + check.validation_messages());
  if (check.kind() == v1::CHECK_KIND_SMOKE_TEST) {
    ++(*stats_.mutable_smoke_tests())[Name(SmokeTestOf(check.outcome()))];
  } else {
    ++(*stats_.mutable_side_by_side_runs())[NameOfRun(check.outcome())];
  }
}

void Counters::CountFailedAudit() {
  const MutexLock lock(mutex_);
  stats_.set_failed_audits(stats_.failed_audits() + 1);
}

void Counters::CountVerdict(v1::Verdict verdict) {
  const MutexLock lock(mutex_);
  ++(*stats_.mutable_verdicts())[Name(verdict)];
}

void Counters::Time(Step step, std::chrono::nanoseconds taken) {
  const uint64_t micros = std::chrono::ceil<std::chrono::microseconds>(taken).count();
  const size_t bucket = std::ranges::lower_bound(kBucketMicros, micros) - kBucketMicros.begin();
  const MutexLock lock(mutex_);
  Histogram& histogram = histograms_[static_cast<size_t>(step)];
  ++histogram.counts[bucket];
  histogram.nanos += taken.count();
}

void Counters::Flush() {
  v1::Activity recent = std::exchange(unflushed_, {});
  for (auto& [project, rows] : rows_) {
    for (const v1::Traffic traffic : {v1::TRAFFIC_ENGINE, v1::TRAFFIC_FARM}) {
      v1::Requests requests = std::exchange(rows[traffic], {}).ToProto();
      if (requests.ByteSizeLong() == 0) continue;
      requests.set_project(project);
      requests.set_traffic(traffic);
      *recent.add_requests() = std::move(requests);
    }
  }
  for (size_t step = 0; step < histograms_.size(); ++step) {
    const Histogram histogram = std::exchange(histograms_[step], {});
    if (histogram.counts == Histogram().counts) continue;
    v1::Latency& latency = (*recent.mutable_latencies())[kStepNames[step]];
    latency.mutable_counts()->Add(histogram.counts.begin(), histogram.counts.end());
    latency.set_nanos(histogram.nanos);
  }
  Add(*stats_.mutable_activity(), recent);
  Add(untaken_, recent);
}

v1::Stats Counters::Snapshot() {
  MutexLock lock(mutex_);
  Flush();
  v1::Stats stats = stats_;
  lock.Unlock();
  for (const v1::Requests& row : stats.activity().requests()) {
    stats.set_hits(stats.hits() + Total(row.hits()));
    stats.set_misses(stats.misses() + Total(row.misses()));
    stats.set_errors(stats.errors() + row.errors());
  }
  stats.set_local_hits(stats.activity().local_hits());
  return stats;
}

v1::Activity Counters::TakeRecentActivity() {
  const MutexLock lock(mutex_);
  Flush();
  return std::exchange(untaken_, {});
}

}  // namespace shadercache

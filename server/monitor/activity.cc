#include "server/monitor/activity.h"

#include <algorithm>
#include <numeric>

namespace shadercache {
namespace {

using Counts = google::protobuf::Map<std::string, uint64_t>;

void AddCounts(Counts& sum, const Counts& more) {
  for (const auto& [name, count] : more) sum[name] += count;
}

void AddRequests(v1::Requests& sum, const v1::Requests& more) {
  AddCounts(*sum.mutable_hits(), more.hits());
  AddCounts(*sum.mutable_misses(), more.misses());
  sum.set_errors(sum.errors() + more.errors());
  sum.set_saved_bytes(sum.saved_bytes() + more.saved_bytes());
  sum.set_saved_micros(sum.saved_micros() + more.saved_micros());
}

void AddLatency(v1::Latency& sum, const v1::Latency& more) {
  while (sum.counts_size() < more.counts_size()) sum.add_counts(0);
  for (int i = 0; i < more.counts_size(); ++i) sum.set_counts(i, sum.counts(i) + more.counts(i));
  sum.set_nanos(sum.nanos() + more.nanos());
}

}  // namespace

void Add(v1::Activity& sum, const v1::Activity& more) {
  auto& rows = *sum.mutable_requests();
  for (const v1::Requests& row : more.requests()) {
    const auto same = std::find_if(rows.begin(), rows.end(), [&](const v1::Requests& each) {
      return each.traffic() == row.traffic() && each.project() == row.project();
    });
    same == rows.end() ? rows.Add()->CopyFrom(row) : AddRequests(*same, row);
  }
  AddCounts(*sum.mutable_changed_options(), more.changed_options());
  for (const auto& [step, latency] : more.latencies())
    AddLatency((*sum.mutable_latencies())[step], latency);
  sum.set_local_hits(sum.local_hits() + more.local_hits());
  sum.set_locally_saved_micros(sum.locally_saved_micros() + more.locally_saved_micros());
}

void KeepProjectsOf(const Grant& grant, v1::Activity& activity) {
  auto& rows = *activity.mutable_requests();
  const auto is_foreign = [&](const v1::Requests& row) { return !grant.Covers(row.project()); };
  rows.erase(std::remove_if(rows.begin(), rows.end(), is_foreign), rows.end());
}

uint64_t CountOf(const v1::Latency& latency) {
  return std::reduce(latency.counts().begin(), latency.counts().end());
}

double Quantile(const v1::Latency& latency, double share) {
  double rank = share * CountOf(latency);
  for (size_t i = 0; i < std::min<size_t>(kBucketMicros.size(), latency.counts_size()); ++i) {
    const double count = latency.counts(i);
    const double start = i == 0 ? 0 : kBucketMicros[i - 1];
    if (count > 0 && rank <= count)
      return (start + (kBucketMicros[i] - start) * rank / count) / 1e6;
    rank -= count;
  }
  return kBucketMicros.back() / 1e6;
}

}  // namespace shadercache

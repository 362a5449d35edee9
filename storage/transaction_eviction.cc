// Access stats and the eviction queues.

#include <bit>

#include "base/status_macros.h"
#include "storage/rows.h"
#include "storage/transaction.h"

namespace shadercache {
namespace {

using namespace rows;

AccessStats DecodeStats(const std::string& bytes) {
  AccessStats stats{Unpack(bytes, 0), Unpack(bytes, 1), std::bit_cast<double>(Unpack(bytes, 2))};
  for (size_t i = 3; i < bytes.size() / 8; ++i) stats.projects.push_back(Unpack(bytes, i));
  return stats;
}

std::string QueueRowOf(const Digest& key, const AccessStats& stats) {
  if (stats.position == 0) return Key(kParked, key);
  return (stats.asked_at == 0 ? kPrewarmedQueue : kUsedQueue) + Pack({stats.position});
}

}  // namespace

absl::StatusOr<std::vector<Transaction::QueueItem>> Transaction::Front(Queue queue, uint64_t first,
                                                                       size_t limit) const {
  const std::string table = {queue == Queue::kUsed ? kUsedQueue : kPrewarmedQueue};
  std::vector<QueueItem> items;
  RETURN_IF_ERROR(
      database_.Scan(table, table + Pack({first}), [&](const auto& row, const auto& value) {
        items.push_back(
            {Unpack(row.substr(1), 0), Unpack(value, Digest::kSize / 8), DigestAt(value, 0)});
        return items.size() < limit;
      }));
  return items;
}

absl::StatusOr<std::optional<AccessStats>> Transaction::StatsOf(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kAccessStats, key)));
  return bytes.empty() ? std::nullopt : std::optional(DecodeStats(bytes));
}

absl::Status Transaction::ScanStats(
    const std::function<bool(const Digest&, const AccessStats&)>& visit) const {
  return database_.Scan({kAccessStats}, {kAccessStats}, [&](const auto& key, const auto& value) {
    return visit(DigestAt(key, 1), DecodeStats(value));
  });
}

void Transaction::SetStats(const Digest& key, const AccessStats& stats) {
  std::string bytes = Pack({stats.position, stats.asked_at, std::bit_cast<uint64_t>(stats.heat)});
  for (const ProjectId project : stats.projects) bytes += Pack({project});
  changes_[Key(kAccessStats, key)] = std::move(bytes);
}

void Transaction::Dequeue(const Digest& key, const AccessStats& stats) {
  changes_[QueueRowOf(key, stats)] = std::nullopt;
}

absl::Status Transaction::Enqueue(const Digest& key, AccessStats stats) {
  ASSIGN_OR_RETURN(const std::optional<AccessStats> before, StatsOf(key));
  if (before) Dequeue(key, *before);
  stats.position = ++totals_.last_position;
  changes_[QueueRowOf(key, stats)] = key.bytes() + Pack({stats.asked_at});
  SetStats(key, stats);
  return absl::OkStatus();
}

absl::Status Transaction::RecordAccesses(const Digest& key, const Accesses& accesses,
                                         uint64_t now) {
  ASSIGN_OR_RETURN(std::optional<AccessStats> stats, StatsOf(key));
  if (!stats) return absl::OkStatus();
  // So that `Enqueue` finds the old stats without reading them again.
  SetStats(key, *stats);
  if (stats->Add(accesses, now)) return Enqueue(key, *stats);
  SetStats(key, *stats);
  return absl::OkStatus();
}

absl::Status Transaction::ForgetProject(const Digest& key, ProjectId project) {
  ASSIGN_OR_RETURN(std::optional<AccessStats> stats, StatsOf(key));
  if (!stats) return absl::OkStatus();
  auto& projects = stats->projects;
  projects.erase(std::remove(projects.begin(), projects.end(), project), projects.end());
  SetStats(key, *stats);
  ASSIGN_OR_RETURN(RecordNames names, NamesOf(key));
  std::erase_if(names,
                [&](const RecordName& each) { return IdOfProject(each.project) == project; });
  return SetNames(key, names);
}

absl::Status Transaction::Park(const Digest& key) {
  ASSIGN_OR_RETURN(std::optional<AccessStats> stats, StatsOf(key));
  if (!stats) return absl::OkStatus();
  Dequeue(key, *stats);
  stats->position = 0;
  changes_[QueueRowOf(key, *stats)] = "";
  SetStats(key, *stats);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Digest>> Transaction::ListParked() const {
  return ListDigests({kParked}, SIZE_MAX);
}

}  // namespace shadercache

#include "storage/salvage.h"

#include "base/status_macros.h"
#include "storage/rows.h"
#include "storage/transaction.h"

namespace shadercache {
namespace {

using namespace rows;

constexpr size_t kStepsPerCommit = 64;

class Salvager {
 public:
  Salvager(Database& damaged, Database& fresh, const std::stop_token& stop)
      : damaged_(damaged), fresh_(fresh), stop_(stop) {}

  // In the order of their last use, which so carries over.
  absl::Status CopyRecords() {
    std::vector<std::pair<uint64_t, Digest>> keys;
    for (const char table : {kRecord, kAccessStats}) {
      RETURN_IF_ERROR(ForEachRow(table, [&](const std::string& row, const std::string&) {
        keys.emplace_back(StatsOf(DigestAt(row, 1)).position, DigestAt(row, 1));
        return absl::OkStatus();
      }));
    }
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    for (const auto& [position, key] : keys) {
      RETURN_IF_ERROR(CopyRecord(key));
      RETURN_IF_ERROR(Step());
    }
    return absl::OkStatus();
  }

  absl::Status CopyMetadata(const BlobOfMetadata& blob_of_metadata) {
    return ForEachRow(kMetadata, [&](const std::string& row, const std::string& value) {
      const std::string name = row.substr(1);
      if (const std::optional<Digest> blob = blob_of_metadata(name, value)) {
        // A reference to a lost blob still counts, so that releasing it takes nobody else's.
        const absl::StatusOr<std::string> frame = from_.ReadBlob(*blob);
        RETURN_IF_ERROR(to_->Ref(*blob, [&](const Digest&) { return frame.value_or("lost"); }));
        if (!frame.ok()) RETURN_IF_ERROR(to_->DiscardBlob(*blob));
      }
      return to_->SetMetadata(name, value);
    });
  }

  absl::Status CopyAsItIs(char table, uint64_t counted_bytes) {
    return ForEachRow(table, [&](const std::string& row, const std::string& value) {
      to_->AddRow(row, value, counted_bytes);
      return absl::OkStatus();
    });
  }

  absl::StatusOr<SalvageCounts> Finish() {
    to_->Sync();
    RETURN_IF_ERROR(to_->Commit());
    return counts_;
  }

 private:
  absl::Status Step() {
    if (++steps_ % kStepsPerCommit != 0) return absl::OkStatus();
    if (stop_.stop_requested()) return absl::CancelledError("it was interrupted");
    RETURN_IF_ERROR(to_->Commit());
    to_.emplace(fresh_, Totals(to_->totals()));
    return absl::OkStatus();
  }

  absl::Status ForEachRow(
      char table, const std::function<absl::Status(const std::string&, const std::string&)>& copy) {
    absl::Status status;
    RETURN_IF_ERROR(
        damaged_.ScanPastDamage({table}, [&](const std::string& row, const std::string& value) {
          status = copy(row, value);
          if (status.ok()) status = Step();
          return status.ok();
        }));
    return status;
  }

  AccessStats StatsOf(const Digest& key) const {
    return from_.StatsOf(key).value_or(std::nullopt).value_or(AccessStats());
  }

  absl::Status CopyRecord(const Digest& key) {
    const absl::StatusOr<Record> record = from_.ReadRecord(key);
    std::map<Digest, std::string> frames;
    bool is_whole = record.ok();
    for (const Digest& blob : record.ok() ? record->blobs : std::vector<Digest>())
      is_whole = !(frames[blob] = from_.ReadBlob(blob).value_or("")).empty() && is_whole;
    ++(is_whole ? counts_.saved : counts_.lost);
    if (!is_whole) {
      to_->AddTombstone(key, {RemovalCause::kDamaged});
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(to_->Put(key, *record, [&](const Digest& blob) { return frames.at(blob); }));
    if (const auto target = from_.TargetOf(key).value_or(std::nullopt))
      to_->SetTarget(key, *target);
    if (const auto indexed = from_.IndexEntryOf(key).value_or(std::nullopt))
      to_->SetIndexEntry(key, *indexed);
    RETURN_IF_ERROR(to_->SetNames(key, from_.NamesOf(key).value_or(RecordNames())));
    // A needless mark costs only a look at its record.
    for (const Mark mark : kMarks)
      RETURN_IF_ERROR(to_->SetMark(key, mark, from_.HasMark(key, mark).value_or(true)));
    return to_->Enqueue(key, StatsOf(key));
  }

  Database& damaged_;
  Database& fresh_;
  const std::stop_token& stop_;
  const Transaction from_{damaged_, {}};
  std::optional<Transaction> to_{std::in_place, fresh_, Totals()};
  SalvageCounts counts_;
  size_t steps_ = 0;
};

}  // namespace

absl::StatusOr<SalvageCounts> Salvage(Database& damaged, Database& fresh,
                                      const BlobOfMetadata& blob_of_metadata,
                                      const std::stop_token& stop) {
  Salvager salvager(damaged, fresh, stop);
  RETURN_IF_ERROR(salvager.CopyRecords());
  RETURN_IF_ERROR(salvager.CopyMetadata(blob_of_metadata));
  RETURN_IF_ERROR(salvager.CopyAsItIs(kFormat1Log, 0));
  RETURN_IF_ERROR(salvager.CopyAsItIs(kFormat1Pinned, kFormat1PinnedBytes));
  return salvager.Finish();
}

}  // namespace shadercache

#include "storage/salvage.h"

#include <algorithm>

#include "base/status_macros.h"
#include "storage/ledger_rows.h"
#include "storage/random_identity.h"

namespace shadercache {
namespace {

using namespace rows;

constexpr size_t kStepsAtOnce = 64;

class Rescue {
 public:
  Rescue(Database& damaged, Database& fresh, const std::stop_token& stop)
      : damaged_(damaged), fresh_(fresh), stop_(stop) {
    // Notes are named by the clock, so it must not go back.
    const absl::StatusOr<Totals> totals = Ledger::ReadTotals(damaged);
    to_.emplace(fresh, Totals{.clock = totals.ok() ? totals->clock : UnixSeconds() << 20,
                              .identity = RandomIdentity()});
  }

  absl::Status CopyPins() {
    // Each is stored both ways round, so one has to survive.
    RETURN_IF_ERROR(ForEachRow(kPinned, [&](std::string_view row, const std::string&) {
      return to_->SetPinned(DigestAt(row, 16), {Unpack(row, 0), Unpack(row, 1)}, true).status();
    }));
    return ForEachRow(kPins, [&](std::string_view row, const std::string&) {
      const Digest key = DigestAt(row, 0);
      for (const PinId& pin : from_.PinsOn(key).value_or(std::vector<PinId>()))
        RETURN_IF_ERROR(to_->SetPinned(key, pin, true).status());
      return absl::OkStatus();
    });
  }

  // In the order of their last use, which so carries over.
  absl::Status CopyRecords() {
    std::vector<std::pair<uint64_t, Digest>> keys;
    for (const char table : {kRecord, kUse}) {
      RETURN_IF_ERROR(ForEachRow(table, [&](std::string_view row, const std::string&) {
        keys.emplace_back(UseOf(DigestAt(row, 0)).clock, DigestAt(row, 0));
        return absl::OkStatus();
      }));
    }
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    for (const auto& [clock, key] : keys) {
      RETURN_IF_ERROR(CopyRecord(key));
      RETURN_IF_ERROR(Step());
    }
    return absl::OkStatus();
  }

  absl::Status CopyNotes(const HoldOfNote& hold_of_note) {
    return ForEachRow(kNote, [&](std::string_view row, const std::string& value) {
      const std::string name(row);
      if (const std::optional<Digest> blob = hold_of_note(name, value)) {
        // Without its bytes the hold still counts, so that its release takes nobody else's.
        RETURN_IF_ERROR(to_->Hold(*blob, [&] { return from_.ReadBlob(*blob).value_or("lost"); }));
        if (!from_.ReadBlob(*blob).ok()) RETURN_IF_ERROR(to_->DiscardBlob(*blob));
      }
      return to_->SetNote(name, value);
    });
  }

  absl::Status CopyLog(uint64_t head) {
    RETURN_IF_ERROR(ForEachRow(kLog, [&](std::string_view row, const std::string& line) {
      to_->SkipLogTo(Unpack(row, 0) - 1);
      to_->AppendToLog(line);
      return absl::OkStatus();
    }));
    to_->SkipLogTo(head);
    return absl::OkStatus();
  }

  absl::Status Finish() { return to_->Commit(Database::Durability::kThroughPowerCut); }

 private:
  absl::Status Step() {
    if (++steps_ % kStepsAtOnce != 0) return absl::OkStatus();
    if (stop_.stop_requested()) return absl::CancelledError("it was interrupted");
    RETURN_IF_ERROR(to_->Commit());
    to_.emplace(fresh_, Totals(to_->totals()));
    return absl::OkStatus();
  }

  // A row comes without its table's letter.
  absl::Status ForEachRow(
      char table, const std::function<absl::Status(std::string_view, const std::string&)>& copy) {
    absl::Status status;
    RETURN_IF_ERROR(
        damaged_.ScanPastDamage({table}, [&](const std::string& row, const std::string& value) {
          status = copy(std::string_view(row).substr(1), value);
          if (status.ok()) status = Step();
          return status.ok();
        }));
    return status;
  }

  Use UseOf(const Digest& key) const {
    return from_.UseOf(key).value_or(std::nullopt).value_or(Use());
  }

  absl::Status CopyRecord(const Digest& key) {
    const absl::StatusOr<Record> record = from_.ReadRecord(key);
    // A copy that had lost its original would escape that one's withdrawal.
    const absl::StatusOr<std::optional<Digest>> original = from_.OriginalOf(key);
    const absl::StatusOr<std::optional<Card>> card = from_.CardOf(key);
    std::vector<std::string> frames;
    for (const Digest& blob : record.ok() ? record->blobs : std::vector<Digest>())
      frames.push_back(from_.ReadBlob(blob).value_or(""));
    if (!record.ok() || !original.ok() || std::ranges::count(frames, "") > 0) {
      to_->NoteFate(key, Fate::kDamaged);
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(
        to_->Put(key, *record, {}, UnixSeconds(), [&](size_t i) { return std::move(frames[i]); }));
    if (*original) to_->NoteCopy(key, **original);
    if (card.ok() && *card) to_->SetCard(key, **card);
    // A needless flag costs only a look at its record.
    RETURN_IF_ERROR(to_->SetFlag(key, from_.IsFlagged(key).value_or(true)));
    return to_->ReplaceUse(key, UseOf(key));
  }

  Database& damaged_;
  Database& fresh_;
  const std::stop_token& stop_;
  const Ledger from_{damaged_, {}};
  std::optional<Ledger> to_;
  size_t steps_ = 0;
};

}  // namespace

absl::Status Salvage(Database& damaged, Database& fresh, const HoldOfNote& hold_of_note,
                     uint64_t log_head, const std::stop_token& stop) {
  Rescue rescue(damaged, fresh, stop);
  RETURN_IF_ERROR(rescue.CopyPins());
  RETURN_IF_ERROR(rescue.CopyRecords());
  RETURN_IF_ERROR(rescue.CopyNotes(hold_of_note));
  RETURN_IF_ERROR(rescue.CopyLog(log_head));
  return rescue.Finish();
}

}  // namespace shadercache

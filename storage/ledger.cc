#include "storage/ledger.h"

#include "base/status_macros.h"
#include "storage/ledger_rows.h"

namespace shadercache {
namespace {

using namespace rows;

// What the keys around each take.
constexpr uint64_t kRecordOverhead = 192;
constexpr uint64_t kBlobOverhead = 112;
constexpr uint64_t kCopyOverhead = 144;

std::string Encode(const Record& record) {
  std::string bytes = {static_cast<char>(record.kind), static_cast<char>(record.blobs.size())};
  for (const Digest& blob : record.blobs) bytes += blob.view();
  return bytes + record.value;
}

absl::StatusOr<Record> Decode(std::string_view bytes) {
  if (bytes.empty()) return absl::NotFoundError("there is no such record");
  const size_t blobs = bytes.size() < 2 ? 0 : static_cast<unsigned char>(bytes[1]);
  if (bytes.size() < 2 + blobs * Digest::kSize ||
      static_cast<unsigned char>(bytes[0]) >= Totals().records.size()) {
    return absl::DataLossError("a record is malformed");
  }
  Record record{static_cast<RecordKind>(bytes[0]),
                std::string(bytes.substr(2 + blobs * Digest::kSize))};
  for (size_t i = 0; i < blobs; ++i) record.blobs.push_back(DigestAt(bytes, 2 + i * Digest::kSize));
  return record;
}

uint64_t Footprint(const Record& record) {
  return kRecordOverhead + record.value.size() + record.blobs.size() * Digest::kSize;
}

}  // namespace

absl::StatusOr<Totals> Ledger::ReadTotals(Database& database) {
  ASSIGN_OR_RETURN(const std::string bytes, Ledger(database, {}).Get(kTotals));
  return Totals{.records = {Unpack(bytes, 3), Unpack(bytes, 4), Unpack(bytes, 5), Unpack(bytes, 6)},
                .bytes = Unpack(bytes, 0),
                .clock = Unpack(bytes, 1),
                .log_head = Unpack(bytes, 2),
                .identity = Unpack(bytes, 7),
                .fates_noted = Unpack(bytes, 8),
                .fates_forgotten = Unpack(bytes, 9),
                .flagged = Unpack(bytes, 10)};
}

absl::Status Ledger::Commit(Database::Durability durability) {
  changes_[kTotals] =
      Pack({totals_.bytes, totals_.clock, totals_.log_head, totals_.records[0], totals_.records[1],
            totals_.records[2], totals_.records[3], totals_.identity, totals_.fates_noted,
            totals_.fates_forgotten, totals_.flagged});
  return database_.Write(changes_, totals_.log_head == first_log_head_
                                       ? durability
                                       : Database::Durability::kThroughPowerCut);
}

absl::StatusOr<std::string> Ledger::Get(const std::string& key) const {
  if (const auto changed = changes_.find(key); changed != changes_.end())
    return changed->second.value_or("");
  absl::StatusOr<std::string> value = database_.Get(key);
  return absl::IsNotFound(value.status()) ? std::string() : std::move(value);
}

absl::StatusOr<std::vector<Digest>> Ledger::ListDigests(const std::string& prefix,
                                                        size_t limit) const {
  std::vector<Digest> digests;
  RETURN_IF_ERROR(database_.Scan(prefix, prefix, [&](const auto& key, const auto&) {
    digests.push_back(DigestAt(key, key.size() - Digest::kSize));
    return digests.size() < limit;
  }));
  return digests;
}

absl::StatusOr<Record> Ledger::ReadRecord(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kRecord, key)));
  return Decode(bytes);
}

absl::Status Ledger::Put(const Digest& key, const Record& record, const Visits& visits,
                         uint64_t now, const std::function<std::string(size_t)>& frame) {
  RETURN_IF_ERROR(Replace(key, record, frame));
  ASSIGN_OR_RETURN(const std::optional<Use> use, UseOf(key));
  return AddVisits(key, use.value_or(Use()), visits, now);
}

absl::Status Ledger::Replace(const Digest& key, const Record& record,
                             const std::function<std::string(size_t)>& frame) {
  // Before the old record goes, so that the blobs that both hold stay.
  for (size_t i = 0; i < record.blobs.size(); ++i)
    RETURN_IF_ERROR(Hold(record.blobs[i], [&] { return frame(i); }));
  RETURN_IF_ERROR(DropRecord(key));
  changes_[Key(kRecord, key)] = Encode(record);
  ++totals_.records.at(static_cast<size_t>(record.kind));
  totals_.bytes += Footprint(record);
  return absl::OkStatus();
}

absl::Status Ledger::DropRecord(const Digest& key) {
  const absl::StatusOr<Record> record = ReadRecord(key);
  if (!record.ok()) return absl::IsNotFound(record.status()) ? absl::OkStatus() : record.status();
  for (const Digest& blob : record->blobs) RETURN_IF_ERROR(Release(blob));
  changes_[Key(kRecord, key)] = std::nullopt;
  --totals_.records.at(static_cast<size_t>(record->kind));
  totals_.bytes -= Footprint(*record);
  RETURN_IF_ERROR(DropCard(key));
  RETURN_IF_ERROR(SetFlag(key, false));

  ASSIGN_OR_RETURN(const std::string original, Get(Key(kOriginal, key)));
  if (original.empty()) return absl::OkStatus();
  changes_[kCopy + original + key.bytes()] = std::nullopt;
  changes_[Key(kOriginal, key)] = std::nullopt;
  totals_.bytes -= kCopyOverhead;
  return absl::OkStatus();
}

absl::Status Ledger::Erase(const Digest& key, Fate fate) {
  ASSIGN_OR_RETURN(const std::optional<Use> use, UseOf(key));
  if (!use) return absl::OkStatus();
  LeaveLine(*use);
  changes_[Key(kUse, key)] = std::nullopt;
  ASSIGN_OR_RETURN(const std::optional<Card> card, CardOf(key));
  if (card) NoteFate(key, fate);
  return DropRecord(key);
}

void Ledger::NoteCopy(const Digest& key, const Digest& original) {
  changes_[Key(kCopy, original) + key.bytes()] = "";
  changes_[Key(kOriginal, key)] = original.bytes();
  totals_.bytes += kCopyOverhead;
}

absl::StatusOr<std::optional<Digest>> Ledger::OriginalOf(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string original, Get(Key(kOriginal, key)));
  return Digest::FromBytes(original);
}

absl::StatusOr<std::vector<Digest>> Ledger::CopiesOf(const Digest& original) const {
  return ListDigests(Key(kCopy, original), SIZE_MAX);
}

absl::Status Ledger::SetFlag(const Digest& key, bool flagged) {
  ASSIGN_OR_RETURN(const bool was_flagged, IsFlagged(key));
  if (was_flagged == flagged) return absl::OkStatus();
  changes_[Key(kFlagged, key)] = flagged ? std::optional<std::string>("+") : std::nullopt;
  // Version 0.1 keeps the flags, and drops their count.
  totals_.flagged = flagged ? totals_.flagged + 1 : std::max<uint64_t>(totals_.flagged, 1) - 1;
  return absl::OkStatus();
}

absl::StatusOr<bool> Ledger::IsFlagged(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string flag, Get(Key(kFlagged, key)));
  return !flag.empty();
}

absl::StatusOr<std::vector<Digest>> Ledger::ListFlagged(const std::optional<Digest>& after,
                                                        size_t limit) const {
  std::vector<Digest> keys;
  const std::string first = after ? Key(kFlagged, *after) + '\0' : std::string{kFlagged};
  RETURN_IF_ERROR(database_.Scan({kFlagged}, first, [&](const auto& row, const auto&) {
    keys.push_back(DigestAt(row, 1));
    return keys.size() < limit;
  }));
  return keys;
}

absl::StatusOr<std::string> Ledger::ReadBlob(const Digest& digest) const {
  return database_.Get(Key(kBlob, digest));
}

bool Ledger::HasBlob(const Digest& digest) const {
  return HoldersOf(digest).value_or(Holders()).bytes != 0;
}

absl::StatusOr<Ledger::Holders> Ledger::HoldersOf(const Digest& digest) const {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kHolders, digest)));
  return Holders{Unpack(bytes, 0), Unpack(bytes, 1)};
}

void Ledger::SetHolders(const Digest& digest, const Holders& holders) {
  changes_[Key(kHolders, digest)] =
      holders.count == 0 ? std::nullopt : std::optional(Pack({holders.count, holders.bytes}));
}

void Ledger::DeleteBytes(const Digest& digest, Holders& holders) {
  changes_[Key(kBlob, digest)] = std::nullopt;
  totals_.bytes -= std::exchange(holders.bytes, 0);
}

absl::Status Ledger::Hold(const Digest& digest, const std::function<std::string()>& frame) {
  ASSIGN_OR_RETURN(Holders holders, HoldersOf(digest));
  if (holders.bytes == 0) {
    std::string bytes = frame();
    if (bytes.empty()) return absl::NotFoundError("the blob is not stored");
    holders.bytes = bytes.size() + kBlobOverhead;
    totals_.bytes += holders.bytes;
    changes_[Key(kBlob, digest)] = std::move(bytes);
  }
  ++holders.count;
  SetHolders(digest, holders);
  return absl::OkStatus();
}

absl::Status Ledger::Release(const Digest& digest) {
  ASSIGN_OR_RETURN(Holders holders, HoldersOf(digest));
  if (holders.count > 0) --holders.count;
  if (holders.count == 0) DeleteBytes(digest, holders);
  SetHolders(digest, holders);
  return absl::OkStatus();
}

absl::Status Ledger::DiscardBlob(const Digest& digest) {
  ASSIGN_OR_RETURN(Holders holders, HoldersOf(digest));
  DeleteBytes(digest, holders);
  SetHolders(digest, holders);
  return absl::OkStatus();
}

absl::StatusOr<Ledger::Lines> Ledger::ReadLog(uint64_t after, size_t limit) const {
  Lines lines;
  // Just past the line numbered `after`, with no sum to overflow.
  const std::string first = kLog + Pack({after}) + '\0';
  RETURN_IF_ERROR(database_.Scan({kLog}, first, [&](const auto& key, const auto& line) {
    lines.emplace_back(Unpack(key.substr(1), 0), line);
    return lines.size() < limit;
  }));
  return lines;
}

void Ledger::AppendToLog(const std::string& line) {
  changes_[kLog + Pack({++totals_.log_head})] = line;
}

void Ledger::EraseFromLog(uint64_t number) { changes_[kLog + Pack({number})] = std::nullopt; }

absl::StatusOr<std::string> Ledger::ReadNote(const std::string& name) const {
  return Get(kNote + name);
}

absl::StatusOr<Ledger::Notes> Ledger::ListNotes(const std::string& folder, const std::string& after,
                                                size_t limit) const {
  const std::string prefix = kNote + folder;
  Notes notes;
  RETURN_IF_ERROR(
      database_.Scan(prefix, prefix + after + '\0', [&](const auto& key, const auto& value) {
        notes.emplace_back(key.substr(prefix.size()), value);
        return notes.size() < limit;
      }));
  return notes;
}

absl::Status Ledger::SetNote(const std::string& name, std::string value) {
  ASSIGN_OR_RETURN(const std::string old, ReadNote(name));
  if (!old.empty()) totals_.bytes -= name.size() + old.size();
  if (!value.empty()) totals_.bytes += name.size() + value.size();
  changes_[kNote + name] = value.empty() ? std::nullopt : std::optional(std::move(value));
  return absl::OkStatus();
}

}  // namespace shadercache

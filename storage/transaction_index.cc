// The index, which finds records by other things than their keys, and tombstones.

#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "storage/rows.h"
#include "storage/transaction.h"

namespace shadercache {
namespace {

using namespace rows;

constexpr uint64_t kIndexEntryOverhead = 40;
constexpr uint64_t kTagOverhead = 56;
constexpr uint64_t kTombstoneOverhead = 48;
constexpr uint64_t kUsualTombstoneBytes = kTombstoneOverhead + 2 * Digest::kSize;
// A tombstone is found by this much of its key.
constexpr size_t kShortKeyBytes = 8;

// It ends a name, since UTF-8 never has it.
constexpr char kEndOfName = '\xff';

// The rank is inverted, so that the highest comes first.
std::string RowOf(const IndexEntry::Tag& tag) { return kTag + Pack({tag.id, ~tag.rank}); }

IndexEntry DecodeIndexEntry(std::string_view bytes) {
  IndexEntry entry;
  const size_t tags = bytes.empty() ? 0 : static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(bytes.empty() ? 0 : 1);
  for (size_t i = 0; i < tags; ++i)
    entry.tags.push_back({Unpack(bytes, 2 * i), Unpack(bytes, 2 * i + 1)});
  bytes.remove_prefix(std::min(16 * tags, bytes.size()));
  entry.name = bytes.substr(0, bytes.find(kEndOfName));
  entry.summary = bytes.substr(std::min(entry.name.size() + 1, bytes.size()));
  return entry;
}

RecordNames DecodeNames(const std::string& bytes) {
  const std::vector<std::string> parts = absl::StrSplit(bytes, kEndOfName);
  RecordNames names;
  for (size_t i = 0; i + 1 < parts.size(); i += 2) names.push_back({parts[i], parts[i + 1]});
  return names;
}

// Of a row of `kTombstoneOrder`.
std::string SummaryIn(const std::string& value) {
  return value.substr(std::min(kShortKeyBytes, value.size()));
}

}  // namespace

void Transaction::SetIndexEntry(const Digest& key, const IndexEntry& entry) {
  std::string bytes = {static_cast<char>(entry.tags.size())};
  for (const IndexEntry::Tag& tag : entry.tags) {
    bytes += Pack({tag.id, tag.rank});
    changes_[RowOf(tag) + key.bytes()] = "";
  }
  bytes += entry.name;
  if (!entry.summary.empty()) bytes += kEndOfName + entry.summary;
  totals_.bytes += kIndexEntryOverhead + bytes.size() + entry.tags.size() * kTagOverhead;
  changes_[Key(kIndexEntry, key)] = std::move(bytes);
}

absl::StatusOr<std::optional<IndexEntry>> Transaction::IndexEntryOf(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kIndexEntry, key)));
  return bytes.empty() ? std::nullopt : std::optional(DecodeIndexEntry(bytes));
}

absl::StatusOr<std::optional<Digest>> Transaction::IndexedKeyStartingWith(uint64_t start) const {
  ASSIGN_OR_RETURN(const std::vector<Digest> keys, ListDigests(kIndexEntry + Pack({start}), 1));
  return keys.empty() ? std::nullopt : std::optional(keys.front());
}

void Transaction::ForEachIndexChange(const IndexVisitor& visit) const {
  for (auto at = changes_.lower_bound({kIndexEntry});
       at != changes_.end() && at->first.front() == kIndexEntry; ++at)
    visit(DigestAt(at->first, 1),
          at->second ? std::optional(DecodeIndexEntry(*at->second)) : std::nullopt);
}

absl::Status Transaction::DropIndexEntry(const Digest& key) {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kIndexEntry, key)));
  if (bytes.empty()) return absl::OkStatus();
  const IndexEntry entry = DecodeIndexEntry(bytes);
  for (const IndexEntry::Tag& tag : entry.tags) changes_[RowOf(tag) + key.bytes()] = std::nullopt;
  totals_.bytes -= kIndexEntryOverhead + bytes.size() + entry.tags.size() * kTagOverhead;
  changes_[Key(kIndexEntry, key)] = std::nullopt;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Digest>> Transaction::KeysTagged(uint64_t id, size_t limit) const {
  return ListDigests(kTag + Pack({id}), limit);
}

absl::StatusOr<std::vector<Digest>> Transaction::KeysTagged(const IndexEntry::Tag& tag,
                                                            size_t limit) const {
  return ListDigests(RowOf(tag), limit);
}

absl::Status Transaction::ScanIndex(
    const std::function<bool(const Digest&, const IndexEntry&)>& visit) const {
  return database_.Scan({kIndexEntry}, {kIndexEntry}, [&](const auto& key, const auto& value) {
    return visit(DigestAt(key, 1), DecodeIndexEntry(value));
  });
}

absl::StatusOr<RecordNames> Transaction::NamesOf(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kNames, key)));
  return DecodeNames(bytes);
}

absl::Status Transaction::SetNames(const Digest& key, const RecordNames& names) {
  ASSIGN_OR_RETURN(const std::string earlier, Get(Key(kNames, key)));
  std::string bytes;
  for (const RecordName& each : names) bytes += each.project + kEndOfName + each.name + kEndOfName;
  if (bytes == earlier) return absl::OkStatus();
  if (!earlier.empty()) EraseRow(Key(kNames, key), kIndexEntryOverhead + earlier.size());
  if (!bytes.empty()) AddRow(Key(kNames, key), bytes, kIndexEntryOverhead + bytes.size());
  return absl::OkStatus();
}

void Transaction::ForEachChangeOfNames(const NamesVisitor& visit) const {
  for (auto at = changes_.lower_bound({kNames});
       at != changes_.end() && at->first.front() == kNames; ++at)
    visit(DigestAt(at->first, 1), DecodeNames(at->second.value_or("")));
}

absl::Status Transaction::ScanNames(const NamesVisitor& visit) const {
  return database_.Scan({kNames}, {kNames}, [&](const auto& key, const std::string& value) {
    visit(DigestAt(key, 1), DecodeNames(value));
    return true;
  });
}

void Transaction::AddTombstone(const Digest& key, const Tombstone& tombstone) {
  const uint64_t number = totals_.tombstones_added++;
  const std::string short_key = key.bytes().substr(0, kShortKeyBytes);
  changes_[kTombstone + short_key] = Pack({number, static_cast<uint64_t>(tombstone.cause)});
  changes_[kTombstoneOrder + Pack({number})] = short_key + tombstone.summary;
  totals_.bytes += kTombstoneOverhead + tombstone.summary.size();
}

absl::StatusOr<std::optional<Tombstone>> Transaction::TombstoneOf(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string bytes,
                   Get(kTombstone + key.bytes().substr(0, kShortKeyBytes)));
  if (bytes.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(const std::string ordered, Get(kTombstoneOrder + Pack({Unpack(bytes, 0)})));
  return Tombstone{static_cast<RemovalCause>(Unpack(bytes, 1)), SummaryIn(ordered)};
}

absl::Status Transaction::ScanTombstoneSummaries(
    const std::function<void(const std::string&)>& visit) const {
  return database_.Scan({kTombstoneOrder}, {kTombstoneOrder},
                        [&](const auto&, const std::string& ordered) {
                          visit(SummaryIn(ordered));
                          return true;
                        });
}

absl::Status Transaction::TrimTombstones(uint64_t bytes) {
  while ((totals_.tombstones_added - totals_.tombstones_forgotten) * kUsualTombstoneBytes > bytes) {
    const uint64_t number = totals_.tombstones_forgotten++;
    const std::string order_row = kTombstoneOrder + Pack({number});
    ASSIGN_OR_RETURN(const std::string ordered, Get(order_row));
    const std::string row = kTombstone + ordered.substr(0, kShortKeyBytes);
    ASSIGN_OR_RETURN(const std::string latest, Get(row));
    // Otherwise the record has come back and gone again since.
    if (Unpack(latest, 0) == number) changes_[row] = std::nullopt;
    changes_[order_row] = std::nullopt;
    totals_.bytes -= kTombstoneOverhead + SummaryIn(ordered).size();
  }
  return absl::OkStatus();
}

}  // namespace shadercache

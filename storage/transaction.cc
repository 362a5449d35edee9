// Records, marks, blobs and metadata.

#include "storage/transaction.h"

#include "base/status_macros.h"
#include "storage/rows.h"

namespace shadercache {
namespace {

using namespace rows;

// What the keys around each take.
constexpr uint64_t kRecordOverhead = 192;
constexpr uint64_t kBlobOverhead = 112;
constexpr uint64_t kAliasOverhead = 144;

// The numbers of the totals' row, in their stored order. Format 1 had its log's head and the
// store's identity in the two that are unused.
std::vector<uint64_t*> FieldsOf(Totals& totals, uint64_t& unused) {
  auto& records = totals.records;
  std::vector<uint64_t*> fields = {&totals.bytes, &totals.last_position, &unused};
  for (size_t kind = 0; kind < 4; ++kind) fields.push_back(&records[kind]);
  fields.insert(fields.end(), {&unused, &totals.tombstones_added, &totals.tombstones_forgotten});
  for (uint64_t& count : totals.marked) fields.push_back(&count);
  for (size_t kind = 4; kind < records.size(); ++kind) fields.push_back(&records[kind]);
  return fields;
}

std::string EncodeRecord(const Record& record) {
  std::string bytes = {static_cast<char>(record.kind), static_cast<char>(record.blobs.size())};
  for (const Digest& blob : record.blobs) bytes += blob.view();
  return bytes + record.value;
}

absl::StatusOr<Record> DecodeRecord(std::string_view bytes) {
  if (bytes.empty()) return absl::NotFoundError("there is no such record");
  const size_t blobs = bytes.size() < 2 ? 0 : static_cast<unsigned char>(bytes[1]);
  if (bytes.size() < 2 + blobs * Digest::kSize ||
      static_cast<unsigned char>(bytes[0]) >= kMaxRecordKinds) {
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

char TableOf(Mark mark) { return mark == Mark::kNeedsCheck ? kNeedsCheck : kNeedsUpload; }

}  // namespace

absl::StatusOr<Totals> Transaction::ReadTotals(Database& database) {
  ASSIGN_OR_RETURN(const std::string bytes, Transaction(database, {}).Get(kTotals));
  Totals totals;
  uint64_t unused = 0;
  for (size_t i = 0; uint64_t* field : FieldsOf(totals, unused)) *field = Unpack(bytes, i++);
  return totals;
}

absl::Status Transaction::Commit() {
  uint64_t unused = 0;
  std::vector<uint64_t> numbers;
  for (const uint64_t* field : FieldsOf(totals_, unused)) numbers.push_back(*field);
  changes_[kTotals] = Pack(numbers);
  return database_.Write(changes_, durability_);
}

absl::StatusOr<std::string> Transaction::Get(const std::string& key) const {
  if (const auto changed = changes_.find(key); changed != changes_.end())
    return changed->second.value_or("");
  absl::StatusOr<std::string> value = database_.Get(key);
  return absl::IsNotFound(value.status()) ? std::string() : std::move(value);
}

absl::StatusOr<std::vector<Digest>> Transaction::ListDigests(const std::string& prefix,
                                                             size_t limit,
                                                             const std::string& first) const {
  std::vector<Digest> digests;
  RETURN_IF_ERROR(
      database_.Scan(prefix, std::max(prefix, first), [&](const auto& key, const auto&) {
        digests.push_back(DigestAt(key, key.size() - Digest::kSize));
        return digests.size() < limit;
      }));
  return digests;
}

absl::StatusOr<Record> Transaction::ReadRecord(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kRecord, key)));
  return DecodeRecord(bytes);
}

absl::Status Transaction::Put(const Digest& key, Record record, const FrameSource& frame_of) {
  // Before the old record goes, so that the blobs that both refer to stay.
  for (const Digest& blob : std::exchange(record.blobs, {})) {
    const absl::Status referred = Ref(blob, frame_of);
    if (absl::IsNotFound(referred)) continue;
    RETURN_IF_ERROR(referred);
    record.blobs.push_back(blob);
  }
  RETURN_IF_ERROR(DropRecord(key));
  changes_[Key(kRecord, key)] = EncodeRecord(record);
  ++totals_.records.at(static_cast<size_t>(record.kind));
  totals_.bytes += Footprint(record);
  return absl::OkStatus();
}

absl::Status Transaction::DropRecord(const Digest& key) {
  const absl::StatusOr<Record> record = ReadRecord(key);
  if (!record.ok()) return absl::IsNotFound(record.status()) ? absl::OkStatus() : record.status();
  for (const Digest& blob : record->blobs) RETURN_IF_ERROR(Unref(blob));
  changes_[Key(kRecord, key)] = std::nullopt;
  --totals_.records.at(static_cast<size_t>(record->kind));
  totals_.bytes -= Footprint(*record);
  RETURN_IF_ERROR(DropIndexEntry(key));
  for (const Mark mark : kMarks) RETURN_IF_ERROR(SetMark(key, mark, false));

  ASSIGN_OR_RETURN(const std::optional<Digest> target, TargetOf(key));
  if (!target) return absl::OkStatus();
  changes_[Key(kAliasesOfTarget, *target) + key.bytes()] = std::nullopt;
  changes_[Key(kTargetOfAlias, key)] = std::nullopt;
  totals_.bytes -= kAliasOverhead;
  return absl::OkStatus();
}

absl::Status Transaction::Erase(const Digest& key, const Tombstone& tombstone) {
  ASSIGN_OR_RETURN(const std::optional<AccessStats> stats, StatsOf(key));
  if (!stats) return absl::OkStatus();
  Dequeue(key, *stats);
  changes_[Key(kAccessStats, key)] = std::nullopt;
  ASSIGN_OR_RETURN(const std::optional<IndexEntry> indexed, IndexEntryOf(key));
  if (indexed) AddTombstone(key, tombstone);
  RETURN_IF_ERROR(SetNames(key, {}));
  return DropRecord(key);
}

void Transaction::SetTarget(const Digest& key, const Digest& target) {
  changes_[Key(kAliasesOfTarget, target) + key.bytes()] = "";
  changes_[Key(kTargetOfAlias, key)] = target.bytes();
  totals_.bytes += kAliasOverhead;
}

absl::StatusOr<std::optional<Digest>> Transaction::TargetOf(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string target, Get(Key(kTargetOfAlias, key)));
  return Digest::FromBytes(target);
}

absl::StatusOr<std::vector<Digest>> Transaction::AliasesOf(const Digest& target) const {
  return ListDigests(Key(kAliasesOfTarget, target), SIZE_MAX);
}

absl::Status Transaction::SetMark(const Digest& key, Mark mark, bool is_marked) {
  ASSIGN_OR_RETURN(const bool was_marked, HasMark(key, mark));
  if (was_marked == is_marked) return absl::OkStatus();
  changes_[Key(TableOf(mark), key)] = is_marked ? std::optional<std::string>("+") : std::nullopt;
  uint64_t& count = totals_.marked.at(static_cast<size_t>(mark));
  is_marked ? ++count : --count;
  return absl::OkStatus();
}

absl::StatusOr<bool> Transaction::HasMark(const Digest& key, Mark mark) const {
  ASSIGN_OR_RETURN(const std::string value, Get(Key(TableOf(mark), key)));
  return !value.empty();
}

absl::StatusOr<std::vector<Digest>> Transaction::ListMarked(Mark mark,
                                                            const std::optional<Digest>& after,
                                                            size_t limit) const {
  return ListDigests({TableOf(mark)}, limit, after ? Key(TableOf(mark), *after) + '\0' : "");
}

absl::StatusOr<std::string> Transaction::ReadBlob(const Digest& digest) const {
  return database_.Get(Key(kBlob, digest));
}

bool Transaction::HasBlob(const Digest& digest) const {
  return RefCountOf(digest).value_or(RefCount()).bytes != 0;
}

absl::StatusOr<Transaction::RefCount> Transaction::RefCountOf(const Digest& digest) const {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kRefCount, digest)));
  return RefCount{Unpack(bytes, 0), Unpack(bytes, 1)};
}

void Transaction::SetRefCount(const Digest& digest, const RefCount& references) {
  changes_[Key(kRefCount, digest)] =
      references.count == 0 ? std::nullopt
                            : std::optional(Pack({references.count, references.bytes}));
}

void Transaction::DeleteBytes(const Digest& digest, RefCount& references) {
  changes_[Key(kBlob, digest)] = std::nullopt;
  totals_.bytes -= std::exchange(references.bytes, 0);
}

absl::Status Transaction::Ref(const Digest& digest, const FrameSource& frame_of) {
  ASSIGN_OR_RETURN(RefCount references, RefCountOf(digest));
  if (references.bytes == 0) {
    std::string frame = frame_of(digest);
    if (frame.empty()) return absl::NotFoundError("the blob is not stored");
    references.bytes = frame.size() + kBlobOverhead;
    totals_.bytes += references.bytes;
    changes_[Key(kBlob, digest)] = std::move(frame);
  }
  ++references.count;
  SetRefCount(digest, references);
  return absl::OkStatus();
}

absl::Status Transaction::Unref(const Digest& digest) {
  ASSIGN_OR_RETURN(RefCount references, RefCountOf(digest));
  if (references.count > 0) --references.count;
  if (references.count == 0) DeleteBytes(digest, references);
  SetRefCount(digest, references);
  return absl::OkStatus();
}

absl::Status Transaction::DiscardBlob(const Digest& digest) {
  ASSIGN_OR_RETURN(RefCount references, RefCountOf(digest));
  DeleteBytes(digest, references);
  SetRefCount(digest, references);
  return absl::OkStatus();
}

absl::StatusOr<std::string> Transaction::ReadMetadata(const std::string& name) const {
  return Get(kMetadata + name);
}

absl::StatusOr<Transaction::Metadata> Transaction::ListMetadata(const std::string& prefix,
                                                                const std::string& after,
                                                                size_t limit) const {
  const std::string start = kMetadata + prefix;
  Metadata found;
  RETURN_IF_ERROR(
      database_.Scan(start, start + after + '\0', [&](const auto& key, const auto& value) {
        found.emplace_back(key.substr(start.size()), value);
        return found.size() < limit;
      }));
  return found;
}

absl::Status Transaction::SetMetadata(const std::string& name, std::string value) {
  ASSIGN_OR_RETURN(const std::string old, ReadMetadata(name));
  if (!old.empty()) totals_.bytes -= name.size() + old.size();
  if (!value.empty()) totals_.bytes += name.size() + value.size();
  changes_[kMetadata + name] = value.empty() ? std::nullopt : std::optional(std::move(value));
  return absl::OkStatus();
}

}  // namespace shadercache

#include "storage/journal.h"

#include <fcntl.h>

#include <absl/strings/str_cat.h>

#include "base/files.h"
#include "base/status_macros.h"
#include "storage/durable_file.h"

namespace shadercache {
namespace {

// About a thousand withdrawals.
constexpr uint64_t kReservedBytes = 256 << 10;
// Damage to both files in the same place costs one record.
constexpr size_t kSnapshotRecordBytes = 64 << 10;

// The files are written anew, without what has been deleted, whenever they have doubled.
uint64_t RewriteThreshold(uint64_t live_bytes) { return 2 * live_bytes + kReservedBytes; }

// Not every file system can, and then a full disk stops the journal at once.
void Reserve(const std::filesystem::path& path, uint64_t size) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  fallocate(file.get(), FALLOC_FL_KEEP_SIZE, size, kReservedBytes);
}

// Whether the records are all those of one file, from its snapshot on.
bool AreWhole(const std::map<uint64_t, journal_file::Record>& records) {
  if (records.empty()) return false;
  const journal_file::Record& last = records.rbegin()->second;
  const uint64_t count = std::distance(records.lower_bound(last.snapshot_first), records.end());
  return last.number >= last.snapshot_last && count == last.number - last.snapshot_first + 1;
}

}  // namespace

Journal::Journal(std::filesystem::path directory, std::function<void(const std::string&)> on_damage)
    : directory_(std::move(directory)), on_damage_(std::move(on_damage)) {
  const MutexLock lock(files_mutex_);
  Load();
}

void Journal::Load() {
  const absl::StatusOr<std::string> first = ReadWholeFile(directory_ / kFileNames[0]);
  const absl::StatusOr<std::string> second = ReadWholeFile(directory_ / kFileNames[1]);
  if (!first.ok() && !second.ok()) return;

  // The files are written in turn, so a crash can leave only one of them cut off.
  std::map<uint64_t, journal_file::Record> records;
  bool has_sound_end = false;
  for (const auto* copy : {&first, &second})
    has_sound_end = (copy->ok() && journal_file::Decode(**copy, records)) || has_sound_end;
  may_have_lost_writes_ = !has_sound_end || !AreWhole(records);
  // A crash between the two files' rewrites leaves records from before the newer one's snapshot.
  if (AreWhole(records))
    records.erase(records.begin(), records.find(records.rbegin()->second.snapshot_first));
  for (auto& [number, record] : records) {
    Apply(std::exchange(record.changes, {}));
    last_record_ = record;
  }
  sequence_ = last_record_.number;

  // The files stay as they are until the owner has recorded the loss, or it would go unnoticed.
  if (may_have_lost_writes_) return;
  if (first != second) {
    on_damage_("one of the journal's two files was damaged or behind; nothing is lost");
    SetError(Rewrite()).IgnoreError();
    return;
  }
  needs_rewrite_ = false;
  file_bytes_ = first->size();
  rewrite_at_bytes_ = RewriteThreshold(file_bytes_ / 2);
  for (const char* name : kFileNames) Reserve(directory_ / name, file_bytes_);
}

absl::Status Journal::error() const {
  const MutexLock lock(rows_mutex_);
  return error_;
}

absl::Status Journal::SetError(absl::Status status) {
  const MutexLock lock(rows_mutex_);
  return error_ = std::move(status);
}

std::string Journal::Get(const std::string& name) const {
  const MutexLock lock(rows_mutex_);
  const auto found = rows_.find(name);
  return found == rows_.end() ? "" : found->second;
}

Journal::Rows Journal::List(const std::string& prefix, const std::string& after,
                            size_t limit) const {
  const MutexLock lock(rows_mutex_);
  Rows found;
  for (auto row = rows_.upper_bound(prefix + after);
       row != rows_.end() && row->first.starts_with(prefix) && found.size() < limit; ++row)
    found.emplace_back(row->first.substr(prefix.size()), row->second);
  return found;
}

void Journal::Apply(const Changes& changes) {
  const MutexLock lock(rows_mutex_);
  for (const auto& [name, value] : changes) {
    if (value) {
      rows_[name] = *value;
    } else {
      rows_.erase(name);
    }
  }
}

absl::Status Journal::Write(const Changes& changes) {
  if (changes.empty()) return absl::OkStatus();
  const MutexLock lock(files_mutex_);
  if (needs_rewrite_ || !Append(changes).ok()) {
    // In one step, so that no sound file is ever without these changes.
    Changes undo;
    for (const auto& [name, value] : changes) {
      const std::string old = Get(name);
      undo[name] = old.empty() ? std::nullopt : std::optional(old);
    }
    Apply(changes);
    const absl::Status status = SetError(Rewrite());
    if (!status.ok()) Apply(undo);
    return status;
  }
  Apply(changes);
  if (file_bytes_ >= rewrite_at_bytes_) Rewrite().IgnoreError();
  return absl::OkStatus();
}

absl::Status Journal::Append(const Changes& changes) {
  journal_file::Record record = last_record_;
  record.number = ++last_record_.number;
  record.changes = changes;
  const std::string bytes = journal_file::Encode(record);
  needs_rewrite_ = true;
  for (const char* name : kFileNames) {
    const absl::Status appended = AppendDurably(directory_ / name, file_bytes_, bytes);
    if (absl::IsDataLoss(appended))
      on_damage_(absl::StrCat(appended.message(), "; nothing is lost"));
    RETURN_IF_ERROR(appended);
    Reserve(directory_ / name, file_bytes_ + bytes.size());
  }
  needs_rewrite_ = false;
  file_bytes_ += bytes.size();
  sequence_ = record.number;
  return absl::OkStatus();
}

// With the number of its last record.
std::pair<std::string, uint64_t> Journal::EncodeSnapshot(uint64_t first) const {
  std::vector<Changes> parts(1);
  MutexLock lock(rows_mutex_);
  for (size_t part_bytes = 0; const auto& [name, value] : rows_) {
    if (part_bytes > kSnapshotRecordBytes) {
      parts.emplace_back();
      part_bytes = 0;
    }
    parts.back().emplace(name, value);
    part_bytes += name.size() + value.size();
  }
  lock.Unlock();
  const uint64_t last = first + parts.size() - 1;
  std::string bytes;
  for (uint64_t number = first; Changes & part : parts)
    bytes += journal_file::Encode({number++, first, last, std::move(part)});
  return {std::move(bytes), last};
}

std::string Journal::Snapshot() const { return EncodeSnapshot(sequence_ + 1).first; }

absl::Status Journal::Rewrite() {
  const uint64_t first = last_record_.number + 1;
  const auto [bytes, last] = EncodeSnapshot(first);
  // A failure, as on a full disk, is not met again with every write.
  rewrite_at_bytes_ = RewriteThreshold(file_bytes_);
  for (const char* name : kFileNames) {
    RETURN_IF_ERROR(ReplaceDurably(directory_ / name, bytes));
    Reserve(directory_ / name, bytes.size());
    last_record_ = {last, first, last};
    needs_rewrite_ = name != kFileNames.back();
  }
  file_bytes_ = bytes.size();
  rewrite_at_bytes_ = RewriteThreshold(file_bytes_);
  sequence_ = last;
  return absl::OkStatus();
}

void Journal::Maintain(bool verify) {
  const MutexLock lock(files_mutex_);
  for (const char* name : kFileNames) {
    if (needs_rewrite_) break;
    if (std::error_code error; !verify && file_size(directory_ / name, error) == file_bytes_)
      continue;
    std::map<uint64_t, journal_file::Record> records;
    needs_rewrite_ =
        !journal_file::Decode(ReadWholeFile(directory_ / name).value_or(""), records) ||
        !AreWhole(records) || records.rbegin()->first != sequence_;
    if (needs_rewrite_) on_damage_(absl::StrCat(name, " was damaged; nothing is lost"));
  }
  if (needs_rewrite_) SetError(Rewrite()).IgnoreError();
}

}  // namespace shadercache

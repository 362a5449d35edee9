#pragma once

#include <array>
#include <atomic>
#include <filesystem>
#include <functional>
#include <vector>

#include <absl/status/status.h>

#include "base/mutex.h"
#include "storage/journal_file.h"

namespace shadercache {

/// Values by name that must not be lost. All are kept in memory, so they should be few.
///
/// A write is appended to two files, each synced in turn, and is checksummed. So it survives a
/// power cut, and whatever happens to one of the files. Each file has room set aside, so that some
/// writes still succeed on a full disk. Thread-safe; readers do not wait for the disk.
class Journal {
 public:
  using Changes = journal_file::Changes;
  using Rows = std::vector<std::pair<std::string, std::string>>;

  static constexpr std::array kFileNames = {"journal-1", "journal-2"};

  /// Reads what the two files in `directory` have between them, and mends either from that.
  /// `on_damage` is told of each that needed it.
  Journal(std::filesystem::path directory, std::function<void(const std::string&)> on_damage);

  /// Whether both files were damaged in the same part, so that writes may be missing. A journal
  /// without any file is empty, and this is false.
  bool may_have_lost_writes() const { return may_have_lost_writes_; }
  /// Grows with every write.
  uint64_t sequence() const { return sequence_; }
  /// Why the files could not be written, at the latest try.
  absl::Status error() const;

  /// Empty if it is absent.
  std::string Get(const std::string& name) const;
  /// Up to `limit` of those whose names start with `prefix` and come after `after`. The names come
  /// without the prefix.
  Rows List(const std::string& prefix, const std::string& after = "",
            size_t limit = SIZE_MAX) const;

  /// All or nothing. A write that has failed may still be there after a restart.
  absl::Status Write(const Changes& changes);
  /// The bytes of a file that holds the journal as it is now.
  std::string Snapshot() const;

  /// Writes the files anew if an earlier try has failed, or their size is wrong. With `verify`,
  /// also if any byte is.
  void Maintain(bool verify);

 private:
  void Load() ABSL_EXCLUSIVE_LOCKS_REQUIRED(files_mutex_);
  void Apply(const Changes& changes);
  std::pair<std::string, uint64_t> EncodeSnapshot(uint64_t first) const;
  absl::Status Append(const Changes& changes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(files_mutex_);
  absl::Status Rewrite() ABSL_EXCLUSIVE_LOCKS_REQUIRED(files_mutex_);
  absl::Status SetError(absl::Status status);

  const std::filesystem::path directory_;
  const std::function<void(const std::string&)> on_damage_;
  bool may_have_lost_writes_ = false;
  std::atomic<uint64_t> sequence_ = 0;

  Mutex files_mutex_;
  bool needs_rewrite_ ABSL_GUARDED_BY(files_mutex_) = true;
  // Of both files.
  uint64_t file_bytes_ ABSL_GUARDED_BY(files_mutex_) = 0;
  uint64_t rewrite_at_bytes_ ABSL_GUARDED_BY(files_mutex_) = 0;
  journal_file::Record last_record_ ABSL_GUARDED_BY(files_mutex_);

  mutable Mutex rows_mutex_ ABSL_ACQUIRED_AFTER(files_mutex_);
  std::map<std::string, std::string> rows_ ABSL_GUARDED_BY(rows_mutex_);
  absl::Status error_ ABSL_GUARDED_BY(rows_mutex_);
};

}  // namespace shadercache

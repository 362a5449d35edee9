#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <optional>

#include "proto/identity/digest.h"
#include "storage/platform.h"

namespace shadercache::local {

struct Key {
  Digest input;
  /// The digest of every setting that affects the answer.
  Digest profile;

  friend bool operator==(const Key&, const Key&) = default;
};

/// A value's keys: in this cache, in the invalidation log, and in the daemon.
struct Names {
  Key key;
  Digest request_id;
  Digest daemon_key;
};

/// One file of the local cache, as docs/formats.md gives it: a hash table, and records that never
/// change once it points to them. So any process may read, or withdraw, without a lock, and use a
/// value in place. Only one writer at a time may call `Append`, `Seal` and `SetLogPosition`.
class Segment {
 public:
  struct Record {
    const Names* names;
    /// Aligned to 8 bytes. It lasts as long as the segment.
    std::string_view value;
    uint32_t slot;
  };

  /// The file appears whole or not at all.
  static std::error_code Create(const std::filesystem::path& path, uint64_t bytes, uint64_t epoch,
                                uint64_t log_position);
  /// Returns null if the file is absent, damaged or of another version. Also if it is in use or
  /// resources are short, and then `error` is set: such a file may open later.
  static std::unique_ptr<Segment> Open(const std::filesystem::path& path, std::error_code& error);
  /// Marks the file as deleted first, since Windows keeps one that any process has mapped.
  static void Delete(const std::filesystem::path& path);
  /// Finishes a `Delete` that could only mark the file.
  static void RemoveIfDeleted(const std::filesystem::path& path);
  /// Whether an empty segment of `bytes` has room for the value.
  static bool CouldHold(uint64_t bytes, std::string_view value);

  /// A random number that is the same in every process that has opened this file.
  uint64_t identity() const;
  uint64_t epoch() const;
  uint64_t bytes() const { return file_->bytes().size(); }
  /// A sealed segment tells readers to list the folder again, since it is no longer the newest.
  bool sealed() const;
  void Seal();
  bool deleted() const;
  /// All of the invalidation log up to here has been applied.
  uint64_t log_position() const;
  /// `after_withdrawing` first makes sure that no power cut can bring those records back.
  void SetLogPosition(uint64_t position, bool after_withdrawing);
  /// The log's position, or a later one up to which this object has applied the log without the
  /// writers' lock.
  uint64_t applied_position() const { return std::max(log_position(), applied_position_.load()); }
  void SetAppliedPosition(uint64_t position) { applied_position_ = position; }

  /// A record is checked against its checksum the first time that this object finds it.
  std::optional<Record> Find(const Key& key);
  /// Returns false if it is full, or with `error` set if writing failed.
  bool Append(const Names& names, std::string_view value, std::error_code& error);
  void Withdraw(const Record& record);
  /// Returns whether it withdrew any.
  bool WithdrawIf(const std::function<bool(const Record&)>& matches);

  /// Hits are counted in this object, and not in the shared file.
  void CountHit(const Record& record);
  void TakeHits(const std::function<void(const Record&, uint32_t hits)>& take);

 private:
  struct Header;
  struct RecordHead;

  explicit Segment(std::unique_ptr<platform::MappedFile> file);
  std::atomic_ref<uint64_t> Slot(uint32_t number) const;
  std::optional<Record> RecordAt(uint32_t number) const;

  const std::unique_ptr<platform::MappedFile> file_;
  Header& header_;
  const uint32_t slots_;
  // For each slot: 0 until its record has been checked, and then 1 more than its hits.
  const std::unique_ptr<uint32_t, void (*)(void*)> uses_;
  std::atomic<bool> has_hits_ = false;
  std::atomic<uint64_t> applied_position_ = 0;
};

}  // namespace shadercache::local

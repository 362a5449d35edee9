#pragma once

#include <atomic>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "proto/identity/digest.h"
#include "server/state/outbox.h"

namespace shadercache {

/// Why an entry must not be served as it is.
struct Revocation {
  enum class Kind {
    /// Its key was purged after it was stored.
    kPurged,
    /// A device found its optimised shader wrong. That holds for the same shader and reference
    /// under any key, since other options or another toolchain can make the same two modules.
    kWrong,
    /// The proof of its optimised shader has failed before, likewise under any key.
    kUnproved,
  };

  Kind kind;
  /// For people. It lasts as long as the list.
  std::string_view reason;
};

/// All that the daemon has taken back. It is also the numbered invalidation log that clients
/// follow, and lives in the journal, so it holds whatever becomes of the cache. Only
/// `ServingPolicy` asks it about entries. Thread-safe.
class RevocationList {
 public:
  static constexpr char kLinePrefix[] = "log/";
  static constexpr char kHeadRow[] = "log-head";
  /// The lines of purges by filter are gone up to this number.
  static constexpr char kTrimmedRow[] = "log-trimmed";
  /// Entries of format 1 do not say when they were stored, so purges up to this number revoke none.
  static constexpr char kMigratedRow[] = "log-migrated";

  /// Of the lines of purges by filter, only those among the latest `lines_kept` stay.
  RevocationList(Journal& journal, Outbox& outbox, uint64_t lines_kept);

  /// `entry` is what is stored under `key`: an alias or a target, each of which is asked about
  /// alone.
  std::optional<Revocation> Find(const Digest& key, const internal::Entry& entry) const;
  /// Whether a device has found this artifact wrong, for any reference.
  bool IsBanned(const Digest& artifact) const;
  /// Changes whenever what `Find` says might. Never 0.
  uint64_t version() const { return version_; }

  /// Numbers the lines, and puts them into force. One that repeats a ban is passed over. If the
  /// journal cannot be written it fails, but bans hold all the same, and `Retry` records them.
  absl::Status Add(std::vector<v1::Invalidation> lines, Origin origin);
  void Retry();
  /// Whether it has bans that are not recorded, and that clients have not heard of.
  bool is_behind() const { return is_behind_; }

  /// The number of the latest line. An answer that is decided after this is read heeds every line
  /// up to there.
  uint64_t head() const { return head_; }
  /// The next lines after number `after`, with all that cache.proto sends beside them but the
  /// epoch.
  v1::ListInvalidationsResponse Read(uint64_t after) const;
  /// Tells a fleet that this daemon joins of every shader that was found wrong.
  absl::Status AnnounceBans();

 private:
  // An artifact and the reference that it was made of.
  using ModulePair = std::pair<Digest, Digest>;

  bool PutIntoForce(const v1::Invalidation& line) ABSL_EXCLUSIVE_LOCKS_REQUIRED(index_mutex_);
  absl::Status Record(std::vector<v1::Invalidation> lines, Origin origin)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(write_mutex_);
  absl::Status Trim() ABSL_EXCLUSIVE_LOCKS_REQUIRED(write_mutex_);

  Journal& journal_;
  Outbox& outbox_;
  const uint64_t lines_kept_;
  std::atomic<uint64_t> head_;
  std::atomic<uint64_t> version_ = 1;
  std::atomic<bool> is_behind_ = false;

  Mutex write_mutex_;
  std::vector<std::pair<v1::Invalidation, Origin>> unrecorded_ ABSL_GUARDED_BY(write_mutex_);

  mutable SharedMutex index_mutex_ ABSL_ACQUIRED_AFTER(write_mutex_);
  // With their reasons.
  absl::node_hash_map<ModulePair, std::string> wrong_ ABSL_GUARDED_BY(index_mutex_);
  absl::node_hash_map<ModulePair, std::string> unproved_ ABSL_GUARDED_BY(index_mutex_);
  absl::flat_hash_set<Digest> wrong_artifacts_ ABSL_GUARDED_BY(index_mutex_);
  // The number of each key's latest purge by key, and by filter.
  absl::flat_hash_map<Digest, uint64_t> purged_by_key_ ABSL_GUARDED_BY(index_mutex_);
  absl::flat_hash_map<Digest, uint64_t> purged_by_filter_ ABSL_GUARDED_BY(index_mutex_);
};

/// Whether the line withdraws a module under every key.
inline bool IsBan(const v1::Invalidation& line) { return line.has_wrong() || line.has_unproved(); }
/// Whether it takes back all that was served under its key.
inline bool IsPurge(const v1::Invalidation& line) {
  return !IsBan(line) && line.still_served().empty();
}

}  // namespace shadercache

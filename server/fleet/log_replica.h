#pragma once

#include <absl/container/flat_hash_map.h>

#include "server/state/pin_set.h"

namespace shadercache {

/// This daemon's copy of the fleet's log, kept in the journal. A purged object may still lie in the
/// bucket, or be uploaded late, so the purges in here say which objects count as deleted.
/// Thread-safe, with one writer at a time.
class LogReplica {
 public:
  using Lines = std::map<uint64_t, internal::Directive>;

  explicit LogReplica(Journal& journal);

  /// The log, and the last line of it that the replica covers.
  internal::LogPosition end() const;
  Lines LinesAfter(uint64_t number) const;

  /// `lines` follow the present end.
  absl::Status Append(const Lines& lines);
  absl::Status Replace(const Lines& lines, const internal::LogPosition& end);

  /// Whether a purge has taken the object since it was made.
  bool IsPurged(const Digest& key, const internal::Entry& entry) const;
  /// Whether one rule, which has its position, takes it. In the bucket an entry belongs to the
  /// project that made it.
  bool Takes(const internal::PurgeRule& rule, const Digest& key,
             const internal::Entry& entry) const;

 private:
  void Index(const Lines& lines) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool TakesLocked(const internal::PurgeRule& rule, const Digest& key,
                   const internal::Entry& entry) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  Journal& journal_;
  mutable SharedMutex mutex_;
  internal::LogPosition end_ ABSL_GUARDED_BY(mutex_);
  // With their positions.
  std::vector<internal::PurgeRule> purges_ ABSL_GUARDED_BY(mutex_);
  // Indices into those. Purges by filter are under the key of all zeros.
  absl::flat_hash_map<Digest, std::vector<size_t>> purges_by_key_ ABSL_GUARDED_BY(mutex_);
  // A purge spares an object by the pins of its own time, so these have the lines' numbers.
  absl::flat_hash_map<Digest, absl::InlinedVector<std::pair<PinId, uint64_t>, 1>> pinned_
      ABSL_GUARDED_BY(mutex_);
  std::map<PinId, std::set<uint64_t>> unpinned_ ABSL_GUARDED_BY(mutex_);
};

/// The lines without what no longer has an effect: repeated withdrawals and pinned keys, and pins
/// that have been removed.
LogReplica::Lines Compact(LogReplica::Lines lines);

}  // namespace shadercache

#pragma once

#include <shared_mutex>

#include "server/cache/shader_request.h"
#include "server/fleet/link_state.h"
#include "storage/shared/bucket.h"

namespace shadercache {

/// The fleet's one numbered log of withdrawals, purges and pins, which lies in the bucket. A line
/// is appended by making the next object on condition that it is absent, so S3 alone settles the
/// order. Thread-safe.
class FleetLog {
 public:
  FleetLog(EntryCache& cache, Bucket& bucket, LinkState& link);

  /// For a daemon that starts alone. It notes no debts then, so it must join anew if it comes back.
  static absl::Status Leave(Store& store);

  /// Applies the others' directives, appends this daemon's, and sets the link's state. Nothing else
  /// may use the bucket unless that is up.
  absl::Status Sync();
  /// How far it has been applied.
  internal::LogPosition place() const;

  /// While it is held no directive takes effect. So an entry that is vetted and stored under it is
  /// either held against a directive here, or found by that directive's sweep.
  using Pause = std::shared_lock<std::shared_mutex>;
  Pause HoldStill() const;
  /// Whether an entry from the bucket has been purged or withdrawn since it was made.
  bool IsVoid(const Digest& key, const internal::Entry& entry, const Pause& held) const;
  /// Whether one rule, which has its place, takes it.
  bool Purges(const internal::PurgeRule& rule, const Digest& key,
              const internal::Entry& entry) const;
  /// Notes in an entry that was made here how much of the log was known.
  void Stamp(internal::Entry& entry, const Pause& held) const;

 private:
  std::unique_lock<std::shared_mutex> StopAll();
  absl::Status Exchange();
  absl::Status CheckForGap();
  absl::Status Join();
  absl::Status StartOver(uint64_t identity);
  absl::StatusOr<internal::Directive> ReadLine(uint64_t number);
  absl::Status CatchUp();
  void BanAhead(uint64_t stuck_at);
  absl::Status Apply(const internal::Directive& directive, const internal::LogPosition& place);
  absl::Status ApplyPurge(internal::PurgeRule rule, const internal::LogPosition& place);
  absl::Status MoveTo(const internal::LogPosition& place);

  EntryCache& cache_;
  Bucket& bucket_;
  LinkState& link_;

  std::mutex sync_mutex_;
  uint64_t seen_ahead_ = 0;
  // Taken on the way to the next, whose readers would otherwise keep a writer out for ever.
  mutable std::mutex gate_;
  mutable std::shared_mutex directives_mutex_;
  internal::LogPosition place_;
  std::vector<internal::PurgeRule> rules_;
};

}  // namespace shadercache

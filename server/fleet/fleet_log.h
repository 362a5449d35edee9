#pragma once

#include "server/cache/entry_cache.h"
#include "server/common/thread_pool.h"
#include "server/fleet/link_state.h"
#include "server/fleet/log_replica.h"
#include "storage/shared/object_store.h"

namespace shadercache {

/// The fleet's one numbered log of withdrawals, purges and pins, which lies in the bucket. A line
/// is appended by making the next object on condition that it is absent, so S3 alone settles the
/// order. Old lines are replaced by a checkpoint. Thread-safe.
class FleetLog {
 public:
  /// A checkpoint is made after every `lines_per_checkpoint`, and as many lines before it are kept.
  FleetLog(EntryCache& cache, ObjectStore& bucket, LogReplica& replica, LinkState& link,
           ThreadPool& pool, uint64_t lines_per_checkpoint);

  /// For a daemon that starts alone. It announces nothing then, so it must join anew if it comes
  /// back.
  static absl::Status Leave(Journal& journal);

  /// Applies the others' directives, appends this daemon's, and sets the link's state. Nothing else
  /// may use the bucket unless that is up.
  absl::Status Sync();

  /// How far the log has been applied.
  internal::LogPosition position() const;

 private:
  absl::Status Exchange() ABSL_EXCLUSIVE_LOCKS_REQUIRED(sync_mutex_);
  absl::Status CheckIdentity() ABSL_EXCLUSIVE_LOCKS_REQUIRED(sync_mutex_);
  absl::Status Join(uint64_t identity) ABSL_EXCLUSIVE_LOCKS_REQUIRED(sync_mutex_);
  absl::StatusOr<bool> CatchUp() ABSL_EXCLUSIVE_LOCKS_REQUIRED(sync_mutex_);
  absl::Status DownloadLines(uint64_t first, size_t count)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(sync_mutex_);
  absl::StatusOr<bool> DownloadCheckpoint() ABSL_EXCLUSIVE_LOCKS_REQUIRED(sync_mutex_);
  absl::Status WriteCheckpoint() ABSL_EXCLUSIVE_LOCKS_REQUIRED(sync_mutex_);
  absl::Status DeleteUpTo(const char* folder, uint64_t number);
  absl::Status ApplyNewLines() ABSL_EXCLUSIVE_LOCKS_REQUIRED(sync_mutex_);
  absl::Status Apply(const internal::Directive& directive, const internal::LogPosition& at);
  absl::Status MoveTo(const internal::LogPosition& position);

  EntryCache& cache_;
  ObjectStore& bucket_;
  LogReplica& replica_;
  LinkState& link_;
  ThreadPool& pool_;
  const uint64_t lines_per_checkpoint_;

  Mutex sync_mutex_;
  mutable Mutex position_mutex_ ABSL_ACQUIRED_AFTER(sync_mutex_);
  internal::LogPosition position_ ABSL_GUARDED_BY(position_mutex_);
};

}  // namespace shadercache

#pragma once

#include "server/cache/entry_cache.h"
#include "server/cache/remote_cache.h"
#include "server/cache/serving_policy.h"
#include "server/common/keyed_mutex.h"
#include "server/common/log.h"
#include "server/common/thread_pool.h"
#include "server/fleet/link_state.h"
#include "server/fleet/log_replica.h"
#include "storage/shared/object_store.h"

namespace shadercache {

/// The entries and inputs in the bucket. An entry keeps its `Mark::kNeedsUpload` until it is there,
/// so uploads survive an outage and a restart. Thread-safe.
class BucketEntries {
 public:
  BucketEntries(EntryCache& cache, const ServingPolicy& policy, ObjectStore& bucket,
                const LogReplica& replica, LinkState& link, ThreadPool& pool)
      : cache_(cache),
        policy_(policy),
        bucket_(bucket),
        replica_(replica),
        link_(link),
        pool_(pool) {}

  // As `RemoteCache` has them.
  std::optional<internal::Compiled> Get(const Digest& base_key);
  std::optional<internal::Entry> Peek(const Digest& key);
  std::shared_ptr<const std::string> GetInput(const Digest& digest);

  /// Returns once the bucket has it. `bytes` may be null if the store has them.
  absl::Status UploadInput(const Digest& digest,
                           std::shared_ptr<const std::string> bytes = nullptr);
  /// Returns once the entry under `key` is not marked. `fresh` stands in for one that the store
  /// lacks.
  absl::Status Upload(const Digest& key, const RemoteCache::Upload* fresh = nullptr);
  /// Uploads some of the marked entries, and returns how long to pause. For one thread.
  std::chrono::milliseconds UploadBacklog();

  /// Deletes the entries that a purge takes, or for a dry run only counts them. Their inputs stay,
  /// since others may have them too.
  absl::StatusOr<uint64_t> Delete(const internal::PurgeRule& rule,
                                  const std::function<bool()>& goes_on);

  void Describe(v1::SharedTier& tier) const;

 private:
  absl::Status CheckLink() const;
  absl::Status Report(absl::Status status);
  std::optional<std::string> Download(const std::string& name);
  Digest BaseKeyBehind(const Digest& key);
  std::optional<internal::Compiled> DownloadEntry(const Digest& base_key);
  absl::Status UploadEntry(const Digest& key, internal::Compiled compiled,
                           std::shared_ptr<const std::string> input);
  absl::StatusOr<bool> DeleteIfTaken(const internal::PurgeRule& rule, const Digest& base_key);
  bool IsRecentInput(const Digest& input, bool is_there_now);

  EntryCache& cache_;
  const ServingPolicy& policy_;
  ObjectStore& bucket_;
  const LogReplica& replica_;
  LinkState& link_;
  ThreadPool& pool_;

  std::atomic<uint64_t> fetches_ = 0;
  std::atomic<uint64_t> uploads_ = 0;
  std::atomic<uint64_t> damaged_ = 0;
  OnceASecond refusal_line_;
  // Two uploads of one key at once could leave the older in the bucket.
  KeyedMutex uploading_;
  std::optional<Digest> backlog_after_;

  Mutex mutex_;
  // When each was last seen in the bucket. An input need not go up for each permutation, nor after
  // it has just come down.
  absl::flat_hash_map<Digest, std::chrono::steady_clock::time_point> recent_inputs_
      ABSL_GUARDED_BY(mutex_);
  size_t prune_inputs_at_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace shadercache

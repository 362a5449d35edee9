#pragma once

#include <absl/container/flat_hash_set.h>

#include "server/common/keyed_mutex.h"
#include "server/common/thread_pool.h"
#include "server/fleet/fleet_log.h"

namespace shadercache {

/// Entries and inputs in the bucket, behind this daemon's store. Whatever goes wrong there is a
/// miss here, and an upload stays owed until it succeeds. Thread-safe.
class SharedTier {
 public:
  /// What was just made, which the store may have evicted already.
  struct Parcel {
    internal::Compiled compiled;
    std::shared_ptr<const std::string> input;
  };

  SharedTier(const Toolset& tools, EntryCache& cache, Bucket& bucket, const FleetLog& log,
             LinkState& link, ThreadPool& pool)
      : tools_(tools), cache_(cache), bucket_(bucket), log_(log), link_(link), pool_(pool) {}

  /// The request's entry, if that is still valid. Unless `only_look`, it goes into the store.
  CachedEntry Fetch(const ShaderRequest& request, bool only_look = false);
  /// By its key alone, valid or not.
  std::optional<internal::Entry> Peek(const Digest& key);
  /// Null for a miss.
  std::shared_ptr<const std::string> FetchInput(const Digest& digest);

  /// Returns once the bucket has it.
  absl::Status UploadInput(const Digest& digest,
                           const std::shared_ptr<const std::string>& bytes = nullptr);
  /// Returns once the entry under `key` is not owed.
  absl::Status Upload(const Digest& key, const Parcel* parcel = nullptr);
  /// Uploads a part of the backlog, and returns whether there may be more.
  bool UploadSome();

  /// Deletes the entries that a purge makes void, or for a dry run only counts them. Their inputs
  /// stay, since others may have them too.
  absl::StatusOr<uint64_t> Sweep(const internal::PurgeRule& rule,
                                 const std::function<bool()>& goes_on);

  /// With its link.
  v1::SharedTier Describe() const;

 private:
  struct Shared {
    Digest key;
    internal::Compiled compiled;
  };

  // Takes the link down if the bucket has failed.
  absl::Status Note(const absl::Status& status);
  std::optional<std::string> Download(const std::string& name);
  Digest BaseKeyBehind(const Digest& key);
  std::optional<Shared> DownloadEntry(const Digest& base_key);
  // Needs `mutex_`.
  void ForgetOldInputs();
  void NoteAsThere(const Digest& input);
  bool WasJustThere(const Digest& input);
  absl::Status UploadOwed(const Digest& key, const Parcel* parcel);
  absl::StatusOr<bool> SweepOne(const internal::PurgeRule& rule, const Digest& base_key);

  const Toolset& tools_;
  EntryCache& cache_;
  Bucket& bucket_;
  const FleetLog& log_;
  LinkState& link_;
  ThreadPool& pool_;
  std::atomic<uint64_t> fetches_ = 0;
  std::atomic<uint64_t> uploads_ = 0;
  std::atomic<uint64_t> damaged_ = 0;

  // Two uploads of one key at once could leave the older in the bucket.
  KeyedMutex uploading_;
  std::mutex mutex_;
  // An input need not go up for each permutation, nor after it has just come down.
  absl::flat_hash_set<Digest> recent_inputs_;
  absl::flat_hash_set<Digest> earlier_inputs_;
  std::chrono::steady_clock::time_point recent_since_;
  // For `UploadSome` alone.
  std::string backlog_after_;
};

}  // namespace shadercache

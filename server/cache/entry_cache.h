#pragma once

#include <set>

#include "server/cache/ready_entry.h"
#include "server/state/data_folder.h"
#include "storage/memory_tier.h"

namespace shadercache {

/// This daemon's own entries and blobs: a memory tier in front of the store. It holds revoked
/// entries like any other, so what it finds must go through `ServingPolicy`. What is damaged or
/// cannot be read counts as absent. Thread-safe.
class EntryCache {
 public:
  /// Fails as `DataFolder::Open` does. It sets the functions among the options itself.
  static absl::StatusOr<std::unique_ptr<EntryCache>> Open(Store::Options options,
                                                          uint64_t memory_bytes);

  DataFolder& data() const { return *data_; }
  Store& store() const { return data_->store(); }
  /// From now on, entries that this daemon makes or changes are marked for upload.
  void TrackUploads() { tracks_uploads_ = true; }

  // None of these four counts as a use.

  enum class Reach { kMemory, kStore };
  /// Ready to serve. What comes from the store is kept in memory.
  ResolvedEntry Find(const Digest& key, Reach reach = Reach::kStore);
  /// From the store alone, without modules, and leaving the memory tier as it is.
  ResolvedEntry Peek(const Digest& key) const;
  /// Just what is stored under the key, even if that is an alias.
  std::optional<internal::Entry> Read(const Digest& key) const;
  /// Likewise with all of its modules, for a worker.
  std::optional<internal::Compiled> Load(const Digest& key);

  /// Counts uses of both entries.
  void Touch(const ResolvedEntry& found, const Requester& requester, uint64_t count = 1) const;

  struct Written {
    /// It can be served whatever the store did.
    CachedEntry entry;
    absl::Status stored;
  };
  /// Stores a new entry with its input, which is empty if this daemon lacks it. If the store fails,
  /// the entry is kept in memory. Sets the entry's `stored_after`.
  ///
  /// Both this and `Update` first revoke what the entry shows to be wrong, or replaces.
  Written Put(const Digest& key, internal::Compiled& compiled, std::string_view input,
              const Requester& requester, Origin origin = Origin::kThisDaemon);
  /// Stores what a proof or a device has found, if the entry is still `before`. That counts as no
  /// use, and brings back no entry that has gone: the status is then NotFound, or Aborted if it has
  /// changed.
  Written Update(const Digest& key, const internal::Entry& before, const internal::Compiled& after);
  /// Frees the room of entries that have been purged.
  absl::Status Erase(std::span<const Digest> keys);

  /// The least recently used first. Some may be no entries.
  std::vector<Digest> KeysByLastUse() const;
  /// The entries that the store could not take.
  std::vector<CachedEntry> OnlyInMemory();

  /// What is remembered of an entry that has gone.
  struct Removal {
    RemovalCause cause;
    /// Both are empty if the entry was damaged, or version 0.1 removed it.
    std::optional<Digest> request_id;
    /// Only for an alias.
    std::optional<Digest> target;
    /// The one that made the entry.
    ProjectId project = 0;
  };
  std::optional<Removal> RemovalOf(const Digest& key) const;
  /// The keys of the aliases of those targets that have gone and are still remembered. It reads
  /// every tombstone.
  absl::StatusOr<std::vector<Digest>> RemovedAliasesOf(const std::set<Digest>& targets) const;

  /// Keeps a large input until it is compiled. If the store cannot take it, memory does for a
  /// while.
  void PutUpload(const Digest& digest, std::string data);
  bool HasBlob(const Digest& digest);
  /// Null if it is absent.
  std::shared_ptr<const std::string> FindBlob(const Digest& digest);

 private:
  explicit EntryCache(uint64_t memory_bytes);

  CachedEntry FindOne(const Digest& key, Reach reach);
  std::optional<internal::Compiled> ReadWithModules(const Digest& key, bool all);
  absl::Status Write(const Digest& key, const internal::Compiled& compiled, std::string_view input,
                     Store::PutOptions options, Origin origin);
  void RecoverBans();

  MemoryTier<ReadyEntry> entries_;
  // Large blobs between their upload and their compile, or an answer and its download.
  MemoryTier<std::string, 1> large_blobs_;
  std::atomic<bool> tracks_uploads_ = false;
  // Last, since its store calls back into the memory tier until it has closed.
  std::unique_ptr<DataFolder> data_;
};

/// The blob that a row of the store's metadata refers to: the input of a task that waits.
std::optional<Digest> BlobOfMetadataRow(const std::string& name, const std::string& value);

}  // namespace shadercache

#pragma once

#include <array>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/mutex.h"
#include "proto/identity/digest.h"

namespace shadercache {

/// Values by key, up to a size, dropping the least recently used. Thread-safe.
template <typename Value, size_t kShards = 16>
class MemoryTier {
 public:
  using Pointer = std::shared_ptr<const Value>;

  struct Lookup {
    /// Null for a miss.
    Pointer value;
    /// For `Fill`.
    uint64_t generation;
  };

  explicit MemoryTier(size_t capacity_bytes) : shard_capacity_(capacity_bytes / kShards) {}

  Lookup Get(const Digest& key) {
    Shard& shard = ShardOf(key);
    const MutexLock lock(shard.mutex);
    const auto found = shard.slots.find(key);
    if (found == shard.slots.end()) return {nullptr, shard.generation};
    shard.by_use.splice(shard.by_use.begin(), shard.by_use, found->second);
    return {found->second->value, shard.generation};
  }

  /// Keeps what was read from a slower tier after a miss, unless the key may have been written
  /// since that miss: the read could be of the older value.
  void Fill(const Digest& key, Pointer value, size_t bytes, uint64_t generation) {
    Shard& shard = ShardOf(key);
    const MutexLock lock(shard.mutex);
    if (shard.generation == generation) Insert(shard, {key, std::move(value), bytes});
  }

  void Put(const Digest& key, Pointer value, size_t bytes) {
    Shard& shard = ShardOf(key);
    const MutexLock lock(shard.mutex);
    ++shard.generation;
    Insert(shard, {key, std::move(value), bytes});
  }

  /// Changes the value of a key that is there, which counts as no use of it.
  void Replace(const Digest& key, Pointer value, size_t bytes) {
    Shard& shard = ShardOf(key);
    const MutexLock lock(shard.mutex);
    ++shard.generation;
    const auto found = shard.slots.find(key);
    if (found == shard.slots.end()) return;
    shard.bytes = shard.bytes - found->second->bytes + bytes;
    *found->second = {key, std::move(value), bytes};
    Trim(shard);
  }

  void Erase(const Digest& key) {
    Shard& shard = ShardOf(key);
    const MutexLock lock(shard.mutex);
    ++shard.generation;
    Remove(shard, key);
  }

  std::vector<Pointer> Values() {
    std::vector<Pointer> values;
    for (Shard& shard : shards_) {
      const MutexLock lock(shard.mutex);
      for (const Slot& slot : shard.by_use) values.push_back(slot.value);
    }
    return values;
  }

 private:
  struct Slot {
    Digest key;
    Pointer value;
    size_t bytes;
  };

  struct Shard {
    Mutex mutex;
    // The most recent first.
    std::list<Slot> by_use ABSL_GUARDED_BY(mutex);
    absl::flat_hash_map<Digest, typename std::list<Slot>::iterator> slots ABSL_GUARDED_BY(mutex);
    size_t bytes ABSL_GUARDED_BY(mutex) = 0;
    uint64_t generation ABSL_GUARDED_BY(mutex) = 0;
  };

  Shard& ShardOf(const Digest& key) {
    return shards_[static_cast<unsigned char>(key.view()[0]) % kShards];
  }

  static void Remove(Shard& shard, const Digest& key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.mutex) {
    const auto removed = shard.slots.extract(key);
    if (removed.empty()) return;
    shard.bytes -= removed.mapped()->bytes;
    shard.by_use.erase(removed.mapped());
  }

  void Insert(Shard& shard, Slot slot) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.mutex) {
    Remove(shard, slot.key);
    if (slot.bytes > shard_capacity_) return;
    shard.bytes += slot.bytes;
    shard.by_use.push_front(std::move(slot));
    shard.slots[shard.by_use.front().key] = shard.by_use.begin();
    Trim(shard);
  }

  void Trim(Shard& shard) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.mutex) {
    while (shard.bytes > shard_capacity_) Remove(shard, shard.by_use.back().key);
  }

  const size_t shard_capacity_;
  std::array<Shard, kShards> shards_;
};

}  // namespace shadercache

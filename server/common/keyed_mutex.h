#pragma once

#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_set.h>

#include "base/mutex.h"
#include "proto/identity/digest.h"

namespace shadercache {

/// A mutex for each key.
class KeyedMutex {
 public:
  /// Waits until no other thread holds `key`, and holds it for as long as the result lives.
  [[nodiscard]] auto Lock(const Digest& key) {
    const MutexLock lock(mutex_);
    while (!held_.insert(key).second) released_.wait(mutex_);
    return absl::MakeCleanup([this, key] { Unlock(key); });
  }

 private:
  void Unlock(const Digest& key) {
    const MutexLock lock(mutex_);
    held_.erase(key);
    released_.notify_all();
  }

  Mutex mutex_;
  CondVar released_;
  absl::flat_hash_set<Digest> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache

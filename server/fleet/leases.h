#pragma once

#include <functional>

#include <absl/container/flat_hash_map.h>

#include "base/mutex.h"
#include "proto/identity/digest.h"
#include "server/cache/remote_cache.h"
#include "server/fleet/valkey.h"

namespace shadercache {

/// Expiring claims on keys, so that one daemon of the fleet works on each. They only save work:
/// without Valkey every lease is granted. Thread-safe.
class Leases {
 public:
  using Lease = RemoteCache::Lease;

  /// `prefix` starts each of its keys in Valkey, and `holder` names this run of the daemon.
  Leases(Valkey& valkey, std::string prefix, std::string holder)
      : valkey_(valkey), prefix_(std::move(prefix)), holder_(std::move(holder)) {}

  /// Each lease that is granted must be released.
  Lease Acquire(const Digest& key);
  void Release(const Digest& key);
  /// Has `Poll` call back once a key that was taken is released or has expired.
  void WhenReleased(const Digest& key, std::function<void()> callback);

  /// Renews what is held, and looks at what is waited for. Call it often, from one thread.
  void Poll();

 private:
  std::string NameOf(const Digest& key) const { return prefix_ + "lease:" + key.hex(); }
  void Renew();

  Valkey& valkey_;
  const std::string prefix_;
  const std::string holder_;
  std::chrono::steady_clock::time_point renewed_;

  Mutex mutex_;
  // With how many times, since a compile can start while the last one's result is on its way up.
  absl::flat_hash_map<Digest, int> held_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::pair<Digest, std::function<void()>>> waiting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache

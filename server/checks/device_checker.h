#pragma once

#include "server/cache/tiered_cache.h"
#include "server/monitor/counters.h"
#include "server/workers/worker.h"

namespace shadercache {

/// Runs an entry on the device, and stores what is found. A shader that fails is withdrawn.
/// Thread-safe. The daemon must have a device.
class DeviceChecker {
 public:
  DeviceChecker(const TieredCache& cache, Counters& counters)
      : cache_(cache), counters_(counters) {}

  /// Smoke-tests the entry under `key`, and leaves the result in `compiled` whatever the store
  /// does. Fails for a fault that may pass.
  absl::Status SmokeTest(const Digest& key, internal::Compiled& compiled, Worker& worker);

  /// Does all that `NextCheck` asks for a stored entry, and takes off its mark. Fails for a fault
  /// that may pass, and if the result cannot be stored.
  absl::Status RunPendingChecks(const Digest& key, Worker& worker);

 private:
  absl::StatusOr<internal::Compiled> Run(v1::CheckKind kind, const internal::Compiled& compiled,
                                         Worker& worker);
  void Report(const v1::Check& check, const internal::Entry& entry);
  std::optional<v1::CheckKind> DueCheck(const Digest& key) const;
  absl::Status Unmark(const Digest& key);

  const TieredCache& cache_;
  Counters& counters_;
};

}  // namespace shadercache

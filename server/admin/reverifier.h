#pragma once

#include <thread>

#include "server/compile/dispatcher.h"

namespace shadercache {

/// Has each stored entry that lacks a proof, or a smoke test on this device, go through the
/// dispatcher, as a farm's request that requires verification. Thread-safe.
class Reverifier {
 public:
  /// At most `window` entries are in the queues at once.
  Reverifier(const TieredCache& cache, Dispatcher& dispatcher, size_t window)
      : cache_(cache), dispatcher_(dispatcher), window_(window) {}

  /// Starts a sweep unless one is running. Returns FailedPrecondition if there is no device.
  absl::Status Start();
  /// Of the latest sweep.
  v1::Reverification progress() const;
  void Stop() { thread_ = {}; }

 private:
  void Sweep(const std::stop_token& stop);
  void Check(const std::vector<CachedEntry>& entries, const std::stop_token& stop);
  void Count(const internal::Entry& before, const Answer& answer);

  const TieredCache& cache_;
  Dispatcher& dispatcher_;
  const size_t window_;

  mutable Mutex mutex_;
  v1::Reverification progress_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace shadercache

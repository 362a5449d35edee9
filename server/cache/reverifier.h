#pragma once

#include <mutex>
#include <thread>

#include "server/cache/dispatcher.h"

namespace shadercache {

/// Has each stored entry that lacks a proof, or a smoke test on this device, go through the
/// dispatcher, as a farm's request that requires verification. Thread-safe.
class Reverifier {
 public:
  /// At most `window` entries are in the queue at once.
  Reverifier(const Toolset& tools, EntryCache& cache, Dispatcher& dispatcher, size_t window)
      : tools_(tools), cache_(cache), dispatcher_(dispatcher), window_(window) {}

  /// Starts a sweep unless one is running. Returns FailedPrecondition if there is no device.
  absl::Status Start();
  /// Of the latest sweep.
  v1::Reverification progress() const;

 private:
  class Batch;

  void Sweep(const std::stop_token& stop);
  void Count(const Answer& answer, const std::string& earlier_artifact);

  const Toolset& tools_;
  EntryCache& cache_;
  Dispatcher& dispatcher_;
  const size_t window_;
  mutable std::mutex mutex_;
  v1::Reverification progress_;
  std::jthread thread_;
};

}  // namespace shadercache

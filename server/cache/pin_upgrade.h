#pragma once

#include <thread>

#include "server/cache/dispatcher.h"

namespace shadercache {

/// Rebuilds in the background the pinned entries that version 0.1 made, which have no proofs and
/// have keys that no request leads to any more, and moves each pin to the new entry. The old entry
/// stays pinned until then, since it holds the input. After one whole pass it does nothing.
class PinUpgrade {
 public:
  /// `fleet` may be null. `window` is how many entries it takes to keep the workers busy.
  PinUpgrade(const Toolset& tools, EntryCache& cache, Fleet* fleet, Dispatcher& dispatcher,
             size_t window);
  void Stop() { thread_ = {}; }

 private:
  // These fail if another pass may do better.
  absl::Status UpgradeAll(const std::stop_token& stop);
  absl::Status Upgrade(const v1::Pin& pin, std::span<const Digest> keys,
                       const std::stop_token& stop);
  std::optional<internal::Entry> FindOldEntry(const Digest& key);

  const Toolset& tools_;
  EntryCache& cache_;
  Fleet* const fleet_;
  Dispatcher& dispatcher_;
  const size_t window_;
  std::jthread thread_;
};

}  // namespace shadercache

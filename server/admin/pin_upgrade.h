#pragma once

#include "base/periodic_task.h"
#include "server/compile/dispatcher.h"

namespace shadercache {

/// Rebuilds in the background the pinned entries that version 0.1 made, which have no proofs and
/// have keys that no request leads to any more, and moves each pin to the new entry. The old entry
/// stays pinned until then, since it holds the input. After one whole pass it does nothing.
class PinUpgrade {
 public:
  PinUpgrade(const TieredCache& cache, Dispatcher& dispatcher);
  ~PinUpgrade() { Stop(); }

  void Stop();

 private:
  // These fail if another pass may do better.
  absl::Status UpgradeAll();
  absl::Status Upgrade(const v1::Pin& pin, std::span<const Digest> keys);

  const TieredCache& cache_;
  Dispatcher& dispatcher_;
  std::stop_source stopping_;
  PeriodicTask thread_;
};

}  // namespace shadercache

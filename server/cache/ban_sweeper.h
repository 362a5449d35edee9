#pragma once

#include "base/periodic_task.h"
#include "server/cache/entry_cache.h"

namespace shadercache {

/// Finishes withdrawals in the background. It records those that the store could not take, and
/// removes the entries that they ban under other keys, which are only hidden until then. No index
/// leads to those, so it reads every entry, but only if the store still has a wrong artifact.
class BanSweeper {
 public:
  explicit BanSweeper(EntryCache& cache);
  void Stop() { loop_.Stop(); }

 private:
  absl::Status Begin();
  /// Returns whether there is more to do at once.
  bool SweepSome();

  EntryCache& cache_;
  /// Of the sweep under way: how many artifacts it is for, and the keys that are left.
  size_t sought_ = 0;
  std::vector<Digest> keys_;
  PeriodicTask loop_;
};

}  // namespace shadercache

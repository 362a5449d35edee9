#pragma once

#include "base/mutex.h"
#include "server/core/core.h"

namespace shadercache {

/// Makes the files of bug reports for the page, one at a time, and keeps the latest. Thread-safe.
class Reproducers {
 public:
  /// Both must outlive it. `draining` ends every wait.
  Reproducers(Core& core, const std::atomic<bool>& draining) : core_(core), draining_(draining) {}

  /// Waits for its turn. Returns Unavailable if too many are waiting already.
  absl::StatusOr<std::shared_ptr<const internal::Files>> Get(const Digest& key);

 private:
  Core& core_;
  const std::atomic<bool>& draining_;
  std::atomic<int> callers_ = 0;
  Mutex turn_;
  // A page asks for each of its files in turn.
  MemoryTier<internal::Files, 1> made_{kMaxBlobBytes};
};

}  // namespace shadercache

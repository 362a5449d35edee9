#pragma once

#include <atomic>
#include <map>
#include <memory>

#include "base/mutex.h"
#include "storage/shared/object_store.h"

namespace shadercache::testing {

/// A bucket in memory, which several daemons can share. Thread-safe.
class MemoryBucket {
 public:
  /// What one daemon sees of the bucket.
  struct Link {
    std::atomic<bool> is_away = false;
  };

  std::unique_ptr<ObjectStore> Connect(Link& link);

  /// Those that start with `prefix`, without it.
  std::vector<std::string> Names(const std::string& prefix) const;
  void Set(const std::string& name, const std::string& bytes);
  /// All that start with `prefix`.
  void Erase(const std::string& prefix);
  /// Has every request for a name that starts with `prefix` refused. An empty one refuses none.
  void Refuse(const std::string& prefix);

  /// Then it ignores the condition of `PutIfAbsent`, as some servers do.
  std::atomic<bool> ignores_conditions = false;

 private:
  class Connection;

  mutable Mutex mutex_;
  std::map<std::string, std::string> objects_ ABSL_GUARDED_BY(mutex_);
  std::string refused_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache::testing

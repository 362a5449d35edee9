#pragma once

#include <atomic>
#include <string>

#include <absl/status/status.h>

#include "base/mutex.h"
#include "shadercache/v1/admin.pb.h"

namespace shadercache {

/// Whether another server can be used. Each change is logged. Thread-safe.
class LinkState {
 public:
  /// `cost` is what its loss means, for the log.
  LinkState(std::string name, std::string cost) : name_(std::move(name)), cost_(std::move(cost)) {}

  bool is_up() const { return is_up_; }
  void Set(const absl::Status& status);
  v1::Link Describe() const;

 private:
  const std::string name_;
  const std::string cost_;
  std::atomic<bool> is_up_ = false;
  mutable Mutex mutex_;
  std::string reason_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache

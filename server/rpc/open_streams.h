#pragma once

#include <absl/container/flat_hash_set.h>
#include <grpcpp/server_context.h>

#include "base/mutex.h"

namespace shadercache {

/// Calls that clients keep open for as long as they like, which a daemon that drains must end
/// itself. Thread-safe.
class OpenStreams {
 public:
  /// It must be removed before it goes.
  void Add(grpc::ServerContext& call) {
    const MutexLock lock(mutex_);
    calls_.insert(&call);
    if (ended_) call.TryCancel();
  }

  void Remove(grpc::ServerContext& call) {
    const MutexLock lock(mutex_);
    calls_.erase(&call);
  }

  /// Those that are added later too.
  void EndAll() {
    const MutexLock lock(mutex_);
    ended_ = true;
    for (grpc::ServerContext* call : calls_) call->TryCancel();
  }

 private:
  Mutex mutex_;
  absl::flat_hash_set<grpc::ServerContext*> calls_ ABSL_GUARDED_BY(mutex_);
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace shadercache

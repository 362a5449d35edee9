#pragma once

#include "client/rpc/channel_set.h"

namespace shadercache {

/// Work with a daemon that never blocks, so that one thread can have many under way. For one thread
/// at a time.
class Operation {
 public:
  virtual ~Operation() = default;

  /// Takes what has arrived, and sends what it can. Returns whether it is done.
  virtual bool Advance() = 0;
  /// When `Advance` must be called again even if nothing arrives.
  virtual Deadline wake_time() const = 0;

  /// Blocks until it is done. `channels` must be those that it uses.
  void Run(ChannelSet& channels) {
    while (!Advance()) channels.Wait(wake_time());
  }
};

inline absl::Status TimeoutError() {
  return absl::DeadlineExceededError("the daemon did not answer in time");
}

}  // namespace shadercache

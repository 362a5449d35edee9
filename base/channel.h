#pragma once

#include <functional>

#include <absl/status/status.h>
#include <google/protobuf/message_lite.h>

#include "base/unique_fd.h"

namespace shadercache {

/// Length-prefixed messages over one end of a socket pair. For one thread at a time.
class Channel {
 public:
  /// Where a child process finds its end. Drivers and layers print, so it is not standard output.
  static constexpr int kChildFd = 3;

  /// Called every few milliseconds while a call waits. An error ends the call.
  using Watch = std::function<absl::Status()>;

  explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}

  /// Both return OutOfRange once the other end is closed. After any error the channel is useless.
  absl::Status Send(const google::protobuf::MessageLite& message, const Watch& watch = {});
  absl::Status Receive(google::protobuf::MessageLite& message, const Watch& watch = {});

  /// Waits for the other end to close, and drops what it sends.
  absl::Status AwaitClose(const Watch& watch);

 private:
  absl::Status Transfer(bool sending, char* data, size_t size, const Watch& watch);

  UniqueFd socket_;
};

}  // namespace shadercache

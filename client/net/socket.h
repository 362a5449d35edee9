#pragma once

// All that the client asks of the system's network. Nothing here blocks but `Poll`.

#include <array>
#include <future>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "base/unique_fd.h"
#include "client/net/deadline.h"

namespace shadercache {

/// The bytes of a `sockaddr`.
using SocketAddress = std::string;
using ResolvedAddresses = std::shared_future<absl::StatusOr<std::vector<SocketAddress>>>;

/// `target` is unix:PATH or HOST:PORT. A host name is looked up on a thread that ends with the
/// answer, since the system's resolver takes no deadline. Fails with InvalidArgument.
ResolvedAddresses Resolve(const std::string& target);

class Socket {
 public:
  /// Starts to connect. The socket polls as writable once that has succeeded or failed.
  static absl::StatusOr<Socket> Connect(const SocketAddress& address);
  /// Returns false while it is still connecting.
  absl::StatusOr<bool> IsConnected() const;

  /// Both return 0 if they would have to wait. The end of the stream is an error.
  absl::StatusOr<size_t> Read(std::span<char> buffer) const;
  absl::StatusOr<size_t> Write(std::string_view bytes) const;

  int handle() const { return fd_.get(); }

 private:
  explicit Socket(UniqueFd fd) : fd_(std::move(fd)) {}

  UniqueFd fd_;
};

/// Lets another thread end a `Poll`.
class Waker {
 public:
  Waker();
  void Wake() const;
  void Clear() const;
  int handle() const { return fd_.get(); }

 private:
  UniqueFd fd_;
};

/// What to wait for. Input always counts.
struct PollItem {
  /// -1 for none.
  int handle = -1;
  bool wants_to_write = false;
  /// Set by `Poll`.
  bool is_ready = false;
};

/// Returns when any item is ready, or at the deadline, or sooner.
void Poll(std::span<PollItem> items, Deadline deadline);

}  // namespace shadercache

#pragma once

// All that the client asks of the system's network. Nothing here blocks but `Poll`.

#include <future>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "client/net/deadline.h"

namespace shadercache {

/// A file descriptor or a SOCKET. -1 for none.
using SocketHandle = intptr_t;

/// The bytes of a `sockaddr`.
using SocketAddress = std::string;
using ResolvedAddresses = std::shared_future<absl::StatusOr<std::vector<SocketAddress>>>;

/// Returns InvalidArgument unless it is HOST:PORT, or unix:PATH on a system that has those.
absl::Status CheckTarget(const std::string& target);

/// `target` is unix:PATH or HOST:PORT. A host name is looked up on a thread that ends with the
/// answer, since the system's resolver takes no deadline. Fails with InvalidArgument.
ResolvedAddresses Resolve(const std::string& target);

std::string HostName();

/// Whether it is a Unix socket or on loopback.
bool IsOnThisMachine(const SocketAddress& address);

class Socket {
 public:
  explicit Socket(SocketHandle handle) : handle_(handle) {}
  Socket(Socket&& other) noexcept : handle_(std::exchange(other.handle_, -1)) {}
  ~Socket();

  /// Starts to connect. The socket polls as writable once that has succeeded or failed.
  static absl::StatusOr<Socket> Connect(const SocketAddress& address);
  /// Returns false while it is still connecting.
  absl::StatusOr<bool> IsConnected() const;

  /// Both return 0 if they would have to wait. The end of the stream is an error.
  absl::StatusOr<size_t> Read(std::span<char> buffer) const;
  absl::StatusOr<size_t> Write(std::string_view bytes) const;

  SocketHandle handle() const { return handle_; }

 private:
  SocketHandle handle_;
};

/// Lets another thread end a `Poll`.
class Waker {
 public:
  Waker();
  void Wake() const;
  void Clear() const;
  SocketHandle handle() const { return socket_.handle(); }

 private:
  Socket socket_;
};

/// What to wait for. Input always counts.
struct PollItem {
  SocketHandle handle = -1;
  bool wants_to_write = false;
  /// Set by `Poll`.
  bool is_ready = false;
};

/// Returns when any item is ready, or at the deadline, or sooner.
void Poll(std::span<PollItem> items, Deadline deadline);

}  // namespace shadercache

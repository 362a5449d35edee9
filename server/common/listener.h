#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <absl/status/statusor.h>

#include "base/unique_fd.h"

namespace shadercache {

/// Divides the process's file descriptors, so that clients cannot take those that the store and the
/// workers need.
struct ConnectionLimits {
  static ConnectionLimits For(size_t max_descriptors, size_t workers);
  static ConnectionLimits ForThisProcess(size_t workers);

  /// A gRPC connection must have a descriptor below this number. The kernel always hands out the
  /// lowest free one, so this bounds the connections without tracking when gRPC closes them.
  size_t rpc_descriptor_bound;
  /// HTTP has a share of its own, so that metrics and probes answer while gRPC is full.
  size_t http_connections;
};

/// Accepts connections on a thread of its own, and closes those past a limit. gRPC's listener has
/// no limit, and stops for good when descriptors run out.
class Listener {
 public:
  struct Handlers {
    /// Takes ownership of `connection`, which is non-blocking.
    std::function<void(int listening_socket, int connection)> on_accepted;
    std::function<void()> on_refused;
  };

  /// Binds unix:PATH, or every address of HOST:PORT. Both 0.0.0.0 and [::] mean IPv4 and IPv6.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const std::string& address);
  /// Checks as much of the address as can be checked beside a running daemon.
  static absl::Status CheckAddress(const std::string& address);
  /// Stops accepting, and removes the Unix socket.
  ~Listener();

  /// Refuses each connection whose descriptor is `descriptor_bound` or more.
  void Start(size_t descriptor_bound, Handlers handlers);
  /// Has the port that was bound, even if port 0 was asked for.
  const std::string& address() const { return address_; }

 private:
  explicit Listener(std::string address) : address_(std::move(address)) {}

  absl::Status BindUnix(const std::string& path);
  absl::Status BindTcp();
  void AcceptUntil(const std::stop_token& stop, size_t descriptor_bound, const Handlers& handlers);

  std::string address_;
  std::vector<UniqueFd> sockets_;
  std::jthread thread_;
};

}  // namespace shadercache

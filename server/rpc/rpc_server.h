#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "server/access/tls.h"
#include "server/core/core.h"

namespace shadercache {

/// The daemon's gRPC services, with health and, unless it controls access, reflection.
class RpcServer {
 public:
  /// `address` is HOST:PORT, or unix:PATH, which ignores `tls`. `core` must outlive the server.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(Core& core, const std::string& address,
                                                          const TlsFiles& tls, size_t threads);
  /// Checks as much of the address as can be checked beside a running daemon.
  static absl::Status CheckAddress(const std::string& address);
  virtual ~RpcServer() = default;

  /// Has the port that was bound, even if port 0 was asked for.
  virtual std::string address() const = 0;

  /// Refuses new calls, and waits for those in progress. After `timeout` it cancels them.
  virtual void Drain(std::chrono::milliseconds timeout) = 0;
};

}  // namespace shadercache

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
  /// `address` is HOST:PORT, or unix:PATH, where `tls` does not count. `core` must outlive the
  /// server.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(Core& core, const std::string& address,
                                                          const TlsFiles& tls, size_t threads);
  /// The part of `Start` that can be tried beside a running daemon.
  static absl::Status CheckAddress(const std::string& address);
  virtual ~RpcServer() = default;

  /// With the port that it really has.
  virtual std::string address() const = 0;

  /// Refuses new calls, and waits for those in progress. After `patience` it cancels them.
  virtual void Drain(std::chrono::milliseconds patience) = 0;
};

}  // namespace shadercache

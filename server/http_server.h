#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <thread>

#include "server/core.h"

namespace httplib {
class Server;
}

namespace shadercache {

/// /healthz, /readyz and /stats, for supervisors and people.
class HttpServer {
 public:
  /// `address` is HOST:PORT. `core` must outlive the server.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Core& core,
                                                           const std::string& address);
  ~HttpServer();

  /// With the port that it really has.
  const std::string& address() const { return address_; }
  /// Has /readyz fail from now on.
  void SetDraining() { draining_ = true; }

 private:
  explicit HttpServer(const Core& core);

  std::unique_ptr<httplib::Server> server_;
  std::string address_;
  std::atomic<bool> draining_ = false;
  std::jthread thread_;
};

}  // namespace shadercache

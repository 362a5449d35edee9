#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "server/access/tls.h"
#include "server/web/routes.h"

namespace shadercache {

/// Listens for HTTP, and passes each request that is allowed to the routes.
class HttpServer {
 public:
  struct Options {
    /// HOST:PORT.
    std::string address;
    TlsFiles tls;
    /// More names that a request's Host header may hold, as `CheckHostHeader` describes.
    std::vector<std::string> hosts;
    /// As it was bound.
    std::string grpc_address;
  };

  /// `core` must outlive the server.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(Core& core, const Options& options);
  ~HttpServer();

  /// Has the port that was bound, even if port 0 was asked for.
  const std::string& address() const { return address_; }
  void SetDraining() { routes_.SetDraining(); }

 private:
  HttpServer(Core& core, const Options& options);

  const std::unique_ptr<httplib::Server> server_;
  Routes routes_;
  std::string address_;
  int listening_socket_ = -1;
  std::jthread thread_;
};

}  // namespace shadercache

#pragma once

#include "server/web/reproducers.h"

namespace httplib {
class Server;
struct Request;
struct Response;
}  // namespace httplib

namespace shadercache {

/// All that is served over HTTP, as docs/reference.md lists it. Thread-safe.
class Routes {
 public:
  /// It must outlive the server's use of it. `grpc_address` is for the commands that the page
  /// shows, and has "grpcs://" before it under TLS.
  Routes(Core& core, httplib::Server& server, const std::string& grpc_address);

  /// Has /readyz fail from now on, and ends the wait for a reproducer.
  void SetDraining() { draining_ = true; }

 private:
  void AddShaderRoutes(httplib::Server& server);

  Core& core_;
  std::atomic<bool> draining_ = false;
  Reproducers reproducers_{core_, draining_};
};

/// Who is asking. Fails unless they may read, or for the routes that name every project, read all.
absl::StatusOr<std::shared_ptr<const Grant>> ReaderOf(const Authenticator& authenticator,
                                                      const httplib::Request& request);

/// Answers with the HTTP status that is nearest, and the message as plain text.
void Refuse(httplib::Response& response, const absl::Status& status);

}  // namespace shadercache

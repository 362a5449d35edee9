#pragma once

#include "server/core/core.h"

namespace httplib {
class Server;
struct Response;
}  // namespace httplib

namespace shadercache {

/// All that is served over HTTP, as docs/reference.md lists it. Thread-safe.
class Routes {
 public:
  /// It must outlive the server's use of it.
  Routes(Core& core, httplib::Server& server);

  /// Has /readyz fail from now on, and ends the wait for a reproducer.
  void SetDraining() { draining_ = true; }

 private:
  absl::StatusOr<std::shared_ptr<const internal::Files>> Reproducer(const Digest& key);

  Core& core_;
  std::atomic<bool> draining_ = false;
  // One is made at a time and nobody waits for a turn, so that busy workers hold up one thread at
  // most.
  std::atomic<bool> is_making_ = false;
  // A page asks for each of its files in turn.
  MemoryTier<internal::Files, 1> reproducers_{kMaxBlobBytes};
};

/// Answers with the HTTP status that is nearest, and the message as plain text.
void Refuse(httplib::Response& response, const absl::Status& status);

}  // namespace shadercache

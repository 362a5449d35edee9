#pragma once

#include <deque>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "client/net/grpc_channel.h"

namespace shadercache {

/// Splits at commas.
std::vector<std::string> SplitAddresses(const std::string& addresses);
/// Returns InvalidArgument, which names the address, if one of them is malformed.
absl::Status CheckAddresses(const std::string& addresses);

/// The daemons that a client may use, in the order in which it prefers them, and what all of its
/// threads have learnt of them. Thread-safe.
class ServerList {
 public:
  class Daemon {
   public:
    Daemon(const std::string& address, const Credentials& credentials, const TlsContext& tls,
           std::chrono::milliseconds connect_timeout);

    /// Starts to connect.
    std::shared_ptr<GrpcChannel> Connect();

    const Peer peer;
    /// Nobody waits for a daemon that is down, and none tries it again before this time. Zero while
    /// it is not known to be down.
    std::atomic<Deadline> down_until;

   private:
    Mutex mutex_;
    // Connections share a lookup that is still under way, so that a slow resolver gets only one
    // thread.
    ResolvedAddresses addresses_ ABSL_GUARDED_BY(mutex_);
  };

  ServerList(const std::string& addresses, const Credentials& credentials,
             std::chrono::milliseconds connect_timeout);

  std::deque<Daemon> daemons;
  /// Whether any of them has ever answered.
  std::atomic<bool> has_answered = false;

 private:
  const TlsContext tls_;
};

}  // namespace shadercache

#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "client/rpc/credentials.h"
#include "client/rpc/settings.h"

namespace grpc {
class Channel;
}

namespace shadercache {

/// Splits a comma-separated list of addresses in the form that `Endpoint` takes.
std::vector<std::string> SplitAddresses(const std::string& addresses);

/// The daemons that a client may use, in the order in which it prefers them. Thread-safe.
class ServerList {
 public:
  struct Daemon {
    std::string address;
    std::shared_ptr<grpc::Channel> channel;
    /// The header for each call. Empty without a token.
    std::string authorization;
    /// When `Choose` stops waiting for this daemon. Zero while it is up or not tried yet.
    mutable std::atomic<Deadline> connect_deadline;
  };

  ServerList(const std::string& addresses, const Credentials& credentials);

  /// Returns the first daemon that is up, or else the first of all. Waits up to a second for a
  /// daemon that is not known to be down, and goes back to an earlier one once that is up again.
  const Daemon& Choose(Deadline deadline) const;
  bool IsUp() const;
  /// Returns whether any daemon is up by `deadline`.
  bool AwaitUp(Deadline deadline) const;

 private:
  std::deque<Daemon> daemons_;
};

}  // namespace shadercache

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

/// `addresses` has one as `Endpoint` takes it, or several with commas between them.
std::vector<std::string> SplitAddresses(const std::string& addresses);

/// The daemons that a client may use, in the order in which it prefers them. Thread-safe.
class Roster {
 public:
  struct Daemon {
    std::string address;
    std::shared_ptr<grpc::Channel> channel;
    /// The header for each call. Empty without a token.
    std::string authorization;
    /// When it stops being waited for. The epoch while it is up, or not tried yet.
    mutable std::atomic<Deadline> hoped_until;
  };

  Roster(const std::string& addresses, const Credentials& credentials);

  /// The first that is up, or else the first. It waits up to a second for one that is not known to
  /// be down, and goes back to an earlier one when that is up again.
  const Daemon& Choose(Deadline deadline) const;
  bool IsUp() const;
  /// Returns whether any is up by then.
  bool AwaitUp(Deadline deadline) const;

 private:
  std::deque<Daemon> daemons_;
};

}  // namespace shadercache

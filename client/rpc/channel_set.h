#pragma once

#include <memory>
#include <vector>

#include "client/rpc/server_list.h"

namespace shadercache {

/// One thread's connections to the daemons of a list. A thread that waits for an answer reads it
/// from the socket itself, so no other thread is needed, and none is woken.
class ChannelSet {
 public:
  /// `servers` must outlive it.
  explicit ChannelSet(ServerList& servers) : servers_(servers), slots_(servers.daemons.size()) {}

  /// The channel of the first daemon that is up, or else of the first of all. Null while it is
  /// worth waiting for one, which is for up to a second. It goes back to an earlier daemon once
  /// that is up again.
  std::shared_ptr<GrpcChannel> Choose();
  /// Returns when a channel may have progressed, when `waker` is woken, or at the deadline.
  void Wait(Deadline deadline, const Waker* waker = nullptr);
  /// Reads what has come while nobody was waiting, such as the end of a connection.
  void CatchUp();

  /// A lookup on an open stream takes half as long as a new call, so streams are used again.
  std::unique_ptr<Call> TakeLookupCall(const std::shared_ptr<GrpcChannel>& channel);
  /// Every request on it must have been answered.
  void KeepLookupCall(std::unique_ptr<Call> call) { idle_lookups_.push_back(std::move(call)); }

  bool has_answered() const { return servers_.has_answered; }

 private:
  struct Slot {
    std::shared_ptr<GrpcChannel> channel;
    Deadline wait_until;
  };

  void Reconnect(size_t index);

  ServerList& servers_;
  std::vector<Slot> slots_;
  // Also those that are only finishing their calls.
  std::vector<std::weak_ptr<GrpcChannel>> channels_;
  std::vector<std::unique_ptr<Call>> idle_lookups_;
  Deadline choose_again_at_ = Deadline::max();
};

}  // namespace shadercache

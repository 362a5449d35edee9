#include "client/rpc/connection.h"

#include <algorithm>

namespace shadercache {
namespace {

using std::chrono::milliseconds;

constexpr size_t kMaxIdleChannelSets = 16;
constexpr milliseconds kStopCheckInterval(20);
constexpr milliseconds kLeastConnectTimeout(250);
// Linux repeats a lost SYN after one second, and again after two more.
constexpr milliseconds kMostConnectTimeout(3000);

// Null if the deadline comes first.
std::shared_ptr<GrpcChannel> AwaitChoice(ChannelSet& channels, Deadline deadline) {
  std::shared_ptr<GrpcChannel> channel;
  while ((channel = channels.Choose()) == nullptr && Now() < deadline) channels.Wait(deadline);
  return channel;
}

}  // namespace

Connection::Connection(const std::string& addresses, const Credentials& credentials,
                       milliseconds retry_timeout)
    : servers_(addresses, credentials,
               std::clamp(retry_timeout, kLeastConnectTimeout, kMostConnectTimeout)) {}

Connection::Lease Connection::Borrow() const {
  const auto give_back = [this](ChannelSet* used) {
    std::unique_ptr<ChannelSet> owned(used);
    const MutexLock lock(mutex_);
    if (idle_.size() < kMaxIdleChannelSets) idle_.push_back(std::move(owned));
  };
  MutexLock lock(mutex_);
  if (idle_.empty()) return {new ChannelSet(servers_), give_back};
  Lease lease(idle_.back().release(), give_back);
  idle_.pop_back();
  lock.Unlock();
  lease->CatchUp();
  return lease;
}

absl::Status Connection::Invoke(const char* method, Rpc::Send send, Rpc::Take take,
                                const CallLimits& limits) const {
  const Lease channels = Borrow();
  Rpc rpc(*channels, method, limits.deadline, std::move(send), std::move(take));
  while (!rpc.Advance()) {
    if (limits.stop.stop_requested()) return absl::CancelledError("the call was cut short");
    channels->Wait(limits.stop.stop_possible()
                       ? std::min(limits.deadline, Now() + kStopCheckInterval)
                       : limits.deadline);
  }
  return rpc.status();
}

std::string Connection::ChooseAddress(Deadline deadline) const {
  const std::shared_ptr<GrpcChannel> channel = AwaitChoice(*Borrow(), deadline);
  return (channel != nullptr ? channel->peer() : servers_.daemons.front().peer).address;
}

absl::Status Connection::Connect(Deadline deadline) const {
  const Lease channels = Borrow();
  const std::shared_ptr<GrpcChannel> channel = AwaitChoice(*channels, deadline);
  if (channel == nullptr) return absl::OkStatus();
  channel->Advance();
  while (!channel->has_connected() && channel->error().ok() && Now() < deadline)
    channels->Wait(deadline);
  return channel->error();
}

}  // namespace shadercache

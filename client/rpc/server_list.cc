#include "client/rpc/server_list.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <grpcpp/grpcpp.h>

#include "client/rpc/call.h"

namespace shadercache {
namespace {

// A host that is switched off does not refuse a connection, so only a timeout detects it.
constexpr std::chrono::seconds kConnectTimeout(1);

std::shared_ptr<grpc::Channel> ChannelTo(const Endpoint& endpoint, const Credentials& credentials) {
  grpc::ChannelArguments arguments;
  // A studio's web proxy is no way to its shader cache.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // gRPC would wait a second, then minutes, for a daemon that restarts in a moment.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // A host that loses its power closes no connection.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // gRPC's retries keep a copy of every request, and the callers retry by themselves.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // Otherwise clients share a socket, and a blocked one would block them all.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(
      endpoint.target,
      endpoint.has_tls
          ? grpc::SslCredentials({credentials.ca, credentials.key, credentials.certificate})
          : grpc::InsecureChannelCredentials(),
      arguments);
}

bool AwaitConnected(const ServerList::Daemon& daemon, Deadline deadline) {
  for (;;) {
    const grpc_connectivity_state state = daemon.channel->GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY) {
      daemon.connect_deadline = Deadline();
      return true;
    }
    Deadline unset;
    daemon.connect_deadline.compare_exchange_strong(unset,
                                                    Deadline::clock::now() + kConnectTimeout);
    if (state == GRPC_CHANNEL_TRANSIENT_FAILURE) daemon.connect_deadline = Deadline::clock::now();
    const Deadline end = std::min(deadline, daemon.connect_deadline.load());
    if (Deadline::clock::now() >= end) return false;
    daemon.channel->WaitForStateChange(state, ToGrpc(end));
  }
}

}  // namespace

std::vector<std::string> SplitAddresses(const std::string& addresses) {
  std::vector<std::string> each = absl::StrSplit(addresses, ',', absl::SkipWhitespace());
  if (each.empty()) each.push_back(addresses);
  for (std::string& address : each) absl::StripAsciiWhitespace(&address);
  return each;
}

ServerList::ServerList(const std::string& addresses, const Credentials& credentials) {
  for (const std::string& address : SplitAddresses(addresses)) {
    Daemon& daemon = daemons_.emplace_back();
    daemon.address = address;
    daemon.channel = ChannelTo({address, credentials}, credentials);
    if (!credentials.token.empty()) daemon.authorization = "Bearer " + credentials.token;
  }
}

const ServerList::Daemon& ServerList::Choose(Deadline deadline) const {
  if (daemons_.size() == 1) return daemons_.front();
  const auto found = std::ranges::find_if(
      daemons_, [&](const Daemon& each) { return AwaitConnected(each, deadline); });
  return found == daemons_.end() ? daemons_.front() : *found;
}

bool ServerList::IsUp() const {
  return std::ranges::any_of(daemons_, [](const Daemon& each) {
    return each.channel->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY;
  });
}

bool ServerList::AwaitUp(Deadline deadline) const {
  const auto slice = (deadline - Deadline::clock::now()) / static_cast<int>(daemons_.size());
  return std::ranges::any_of(daemons_, [&](const Daemon& each) {
    return each.channel->WaitForConnected(ToGrpc(Deadline::clock::now() + slice));
  });
}

}  // namespace shadercache

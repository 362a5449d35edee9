#include "client/rpc/server_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

namespace shadercache {

std::vector<std::string> SplitAddresses(const std::string& addresses) {
  std::vector<std::string> each = absl::StrSplit(addresses, ',', absl::SkipWhitespace());
  if (each.empty()) each.push_back(addresses);
  for (std::string& address : each) absl::StripAsciiWhitespace(&address);
  return each;
}

std::shared_ptr<GrpcChannel> ServerList::Daemon::Connect() {
  const MutexLock lock(mutex_);
  if (!addresses_.valid() ||
      addresses_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    addresses_ = Resolve(peer.endpoint.target);
  return std::make_shared<GrpcChannel>(peer, addresses_);
}

ServerList::ServerList(const std::string& addresses, const Credentials& credentials,
                       std::chrono::milliseconds connect_timeout)
    : tls_(credentials) {
  for (const std::string& address : SplitAddresses(addresses)) {
    const Endpoint endpoint(address, credentials);
    daemons.emplace_back(Peer{address, endpoint,
                              credentials.token.empty() ? "" : "Bearer " + credentials.token,
                              endpoint.has_tls ? &tls_ : nullptr, connect_timeout});
  }
}

}  // namespace shadercache

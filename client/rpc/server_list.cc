#include "client/rpc/server_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace shadercache {

std::vector<std::string> SplitAddresses(const std::string& addresses) {
  std::vector<std::string> each = absl::StrSplit(addresses, ',', absl::SkipWhitespace());
  if (each.empty()) each.push_back(addresses);
  for (std::string& address : each) absl::StripAsciiWhitespace(&address);
  return each;
}

absl::Status CheckAddresses(const std::string& addresses) {
  for (const std::string& address : SplitAddresses(addresses)) {
    if (const absl::Status checked = CheckTarget(Endpoint(address, {}).target); !checked.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("the address ", address, " will not do: ", checked.message()));
    }
  }
  return absl::OkStatus();
}

ServerList::Daemon::Daemon(const std::string& address, const Credentials& credentials,
                           const TlsContext& tls, std::chrono::milliseconds connect_timeout)
    : peer{address, Endpoint(address, credentials),
           credentials.token.empty() ? "" : "Bearer " + credentials.token,
           Endpoint(address, credentials).has_tls ? &tls : nullptr, connect_timeout} {}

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
  for (const std::string& address : SplitAddresses(addresses))
    daemons.emplace_back(address, credentials, tls_, connect_timeout);
}

}  // namespace shadercache

#include "server/access/host_check.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include "base/address.h"

namespace shadercache {
namespace {

std::string NormalisedHost(std::string name) {
  if (name.ends_with('.')) name.pop_back();
  return absl::AsciiStrToLower(name);
}

std::string FullyQualified(const std::string& name) {
  const addrinfo hints{.ai_flags = AI_CANONNAME};
  addrinfo* found = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0) return name;
  std::string full = NormalisedHost(found->ai_canonname);
  freeaddrinfo(found);
  return full;
}

bool NamesThisMachine(const std::string& host) {
  std::array<char, NI_MAXHOST> buffer{};
  gethostname(buffer.data(), buffer.size() - 1);
  const std::string own = NormalisedHost(buffer.data());
  const std::string short_name = own.substr(0, own.find('.'));
  if (host == own || host == short_name || host == short_name + ".local") return true;
  if (!host.starts_with(short_name + ".")) return false;
  // The resolver may be slow, so it is asked once, and only when its answer matters.
  static const std::string full = FullyQualified(own);
  return host == full;
}

}  // namespace

absl::Status CheckHostHeader(const std::string& header, const std::vector<std::string>& allowed) {
  const std::string host = NormalisedHost(HostOf(header));
  in_addr number{};
  const bool is_address = header.starts_with('[') || inet_pton(AF_INET, host.c_str(), &number) == 1;
  // Browsers always send the header.
  if (header.empty() || is_address || host == "localhost" ||
      std::ranges::count(allowed, host, NormalisedHost) > 0 || NamesThisMachine(host))
    return absl::OkStatus();
  return absl::PermissionDeniedError(
      "the daemon does not answer to this host name; add the name with --http-host");
}

}  // namespace shadercache

#include "server/config/exposure.h"

#include <netdb.h>

#include <absl/strings/str_cat.h>

#include "base/address.h"
#include "base/sandbox.h"
#include "base/user_directories.h"

namespace shadercache {
namespace {

bool IsLoopback(const sockaddr& address) {
  if (address.sa_family == AF_INET6)
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  const in_addr_t number = ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr);
  return address.sa_family == AF_INET && number >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

}  // namespace

bool IsLocal(const std::string& address) {
  if (SocketPathOf(address)) return true;
  addrinfo* found = nullptr;
  if (getaddrinfo(HostOf(address).c_str(), nullptr, nullptr, &found) != 0) return false;
  bool is_local = true;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next)
    is_local = is_local && IsLoopback(*each->ai_addr);
  freeaddrinfo(found);
  return is_local;
}

absl::Status CheckExposure(const Config& config) {
  if (config.insecure) return absl::OkStatus();
  const bool lacks_tls = !config.tls.is_on();
  const bool lacks_access = config.access.empty();
  const std::string remedy =
      lacks_tls || lacks_access
          ? absl::StrCat("it needs ", lacks_tls ? "TLS (--tls-cert and --tls-key)" : "",
                         lacks_tls && lacks_access ? " and " : "",
                         lacks_access ? "tokens or client certificates (--access)" : "")
          : SandboxGap();
  for (const auto& [option, address] :
       {std::pair("--listen ", config.listen), std::pair("--http ", config.http)}) {
    if (remedy.empty() || address == "none" || IsLocal(address)) continue;
    return absl::InvalidArgumentError(absl::StrCat(option, address, " is beyond loopback: ", remedy,
                                                   "; to do without, give --insecure"));
  }
  return absl::OkStatus();
}

std::vector<std::string> PathsToHide(const Config& config) {
  std::vector<std::string> paths = config.hide;
  paths.insert(paths.end(), {config.data, config.file, config.access, config.tls.key});
  paths.push_back(SocketPathOf(config.listen).value_or(""));
  if (config.fleet) paths.push_back(config.fleet->bucket.credentials_file);
  std::vector<std::filesystem::path> usual = {"/etc/shadercache", "/run/secrets",
                                              UserConfigDirectory(), HomeDirectory() / ".aws",
                                              HomeDirectory() / ".ssh"};
  for (const char* variable : {"CREDENTIALS_DIRECTORY", "AWS_SHARED_CREDENTIALS_FILE",
                               "SHADERCACHE_TOKEN_FILE", "SHADERCACHE_TLS_KEY"}) {
    if (const char* path = std::getenv(variable)) usual.emplace_back(path);
  }
  for (const std::filesystem::path& path : usual) {
    if (std::error_code ignored; exists(path, ignored)) paths.push_back(path);
  }
  std::erase(paths, "");
  return paths;
}

}  // namespace shadercache

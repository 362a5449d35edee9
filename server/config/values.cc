#include "server/config/values.h"

#include <sys/un.h>

#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <CLI/Error.hpp>

#include "base/address.h"

namespace shadercache {

std::string CheckHostAndPort(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  const bool valid = colon != std::string::npos && colon > 0 &&
                     address.find('/') == std::string::npos &&
                     absl::SimpleAtoi(address.substr(colon + 1), &port) && port <= UINT16_MAX;
  return valid ? "" : address + " is not HOST:PORT";
}

std::string CheckListen(const std::string& address) {
  const std::optional<std::string> path = SocketPathOf(address);
  if (!path) return CheckHostAndPort(address);
  const bool fits = !path->empty() && path->size() < sizeof(sockaddr_un::sun_path);
  return fits ? "" : "a Unix socket's path must have 1 to 107 bytes";
}

std::string ToBytes(const std::string& size) {
  const size_t unit_start = std::min(size.find_first_not_of("0123456789. "), size.size());
  const std::string unit = absl::AsciiStrToLower(size.substr(unit_start));
  const size_t power = unit.empty() || unit == "b" ? 0 : std::string("kmgt").find(unit[0]) + 1;
  const std::string suffix = power == 0 ? unit : unit.substr(1);
  double amount = 0;
  const bool unit_is_known = suffix.empty() || suffix == "b" || (power > 0 && suffix == "ib");
  if (!unit_is_known || !absl::SimpleAtod(size.substr(0, unit_start), &amount)) {
    throw CLI::ValidationError(size + " is not a size such as 500MB or 1.5GiB");
  }
  return absl::StrFormat("%.0f", amount * std::pow(suffix == "ib" ? 1024 : 1000, power));
}

}  // namespace shadercache

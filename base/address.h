#pragma once

#include <optional>
#include <string>

// The parts of unix:PATH and of HOST:PORT, where an IPv6 address is in brackets.

namespace shadercache {

/// Empty for HOST:PORT.
inline std::optional<std::string> SocketPathOf(const std::string& address) {
  const std::string scheme = "unix:";
  return address.starts_with(scheme) ? std::optional(address.substr(scheme.size())) : std::nullopt;
}

/// The port may be left out.
inline std::string HostOf(const std::string& address) {
  return address.starts_with('[') ? address.substr(1, address.find(']') - 1)
                                  : address.substr(0, address.rfind(':'));
}

/// It must have one.
inline int PortOf(const std::string& address) {
  return std::stoi(address.substr(address.rfind(':') + 1));
}

}  // namespace shadercache

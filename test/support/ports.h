#pragma once

#include <string>

namespace shadercache::testing {

/// The first of `count` ports of loopback that are free, and that the system hands to nobody.
int FreePorts(int count);

/// For a daemon to listen at: that Unix socket, or on Windows a port.
inline std::string UnusedAddress([[maybe_unused]] const std::string& socket) {
#ifdef _WIN32
  return "127.0.0.1:" + std::to_string(FreePorts(1));
#else
  return "unix:" + socket;
#endif
}

}  // namespace shadercache::testing

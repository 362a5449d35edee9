#pragma once

#include <string>

// How the daemon's options are spelled. Each check gives its complaint, or nothing.

namespace shadercache {

std::string CheckHostAndPort(const std::string& address);
/// That, or unix:PATH.
std::string CheckListen(const std::string& address);

/// KeyedMutex "1.5 GiB" into its count of bytes. Throws CLI11's ValidationError.
std::string ToBytes(const std::string& size);

}  // namespace shadercache

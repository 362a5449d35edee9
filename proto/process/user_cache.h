#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace shadercache {

/// Where this user's shadercache files go, by the XDG Base Directory Specification.
inline std::filesystem::path UserCacheDirectory() {
  const auto folder = [](const char* variable) {
    const char* value = std::getenv(variable);
    return std::filesystem::path(value == nullptr ? "" : value);
  };
  if (folder("XDG_CACHE_HOME").is_absolute()) return folder("XDG_CACHE_HOME") / "shadercache";
  if (folder("HOME").is_absolute()) return folder("HOME") / ".cache/shadercache";
  return "/var/tmp/shadercache-" + std::to_string(getuid());
}

}  // namespace shadercache

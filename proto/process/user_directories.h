#pragma once

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace shadercache {

/// One of this user's shadercache folders, by the XDG Base Directory Specification.
inline std::filesystem::path UserDirectory(const char* variable, const char* in_home) {
  const auto folder = [](const char* name) {
    const char* value = std::getenv(name);
    return std::filesystem::path(value == nullptr ? "" : value);
  };
  if (folder(variable).is_absolute()) return folder(variable) / "shadercache";
  if (folder("HOME").is_absolute()) return folder("HOME") / in_home / "shadercache";
  const passwd* user = getpwuid(getuid());
  return std::filesystem::path(user == nullptr ? "/" : user->pw_dir) / in_home / "shadercache";
}

inline std::filesystem::path UserCacheDirectory() {
  return UserDirectory("XDG_CACHE_HOME", ".cache");
}
inline std::filesystem::path UserConfigDirectory() {
  return UserDirectory("XDG_CONFIG_HOME", ".config");
}

}  // namespace shadercache

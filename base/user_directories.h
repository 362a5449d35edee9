#pragma once

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace shadercache {

inline std::filesystem::path HomeDirectory() {
  if (const char* home = std::getenv("HOME"); home != nullptr && *home == '/') return home;
  // The library calls this among an engine's threads, which would share getpwuid's one buffer.
  passwd entry{};
  std::string texts(size_t{16} << 10, '\0');
  passwd* user = nullptr;
  getpwuid_r(getuid(), &entry, texts.data(), texts.size(), &user);
  return user == nullptr ? "/" : user->pw_dir;
}

/// One of this user's shadercache folders, by the XDG Base Directory Specification.
inline std::filesystem::path UserDirectory(const char* variable, const char* in_home) {
  const char* folder = std::getenv(variable);
  return (folder != nullptr && *folder == '/' ? folder : HomeDirectory() / in_home) / "shadercache";
}

inline std::filesystem::path UserCacheDirectory() {
  return UserDirectory("XDG_CACHE_HOME", ".cache");
}
inline std::filesystem::path UserConfigDirectory() {
  return UserDirectory("XDG_CONFIG_HOME", ".config");
}

}  // namespace shadercache

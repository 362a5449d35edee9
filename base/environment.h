#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#ifdef _WIN32
#include "base/win32.h"
#else
#include <strings.h>
#endif

namespace shadercache {

/// An environment variable, as UTF-8. Empty if it is not set.
inline std::string Variable(const char* name) {
#ifdef _WIN32
  // A DLL's C runtime has a copy of the environment, which misses what the program has set since.
  return ToUtf8(FilledText([&](wchar_t* text, DWORD room) {
    return GetEnvironmentVariableW(ToUtf16(name).c_str(), text, room);
  }));
#else
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
#endif
}

/// Of the running program, without its folder or ".exe".
inline std::string ProgramName() {
#ifdef _WIN32
  const std::filesystem::path path =
      FilledText([](wchar_t* text, DWORD room) { return GetModuleFileNameW(nullptr, text, room); });
  return ToUtf8(path.stem().native());
#else
  // Wine overwrites the arguments with the Windows program's, after which glibc's short name points
  // into the middle of a word.
  std::string_view name = program_invocation_name;
  name.remove_prefix(name.find_last_of("/\\") + 1);
  if (name.size() > 4 && strcasecmp(&name[name.size() - 4], ".exe") == 0) name.remove_suffix(4);
  return std::string(name);
#endif
}

}  // namespace shadercache

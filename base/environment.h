#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>

#ifdef _WIN32
#include "base/win32.h"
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
  return program_invocation_short_name;
#endif
}

}  // namespace shadercache

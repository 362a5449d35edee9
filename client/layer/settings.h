#pragma once

#include <optional>
#include <string>

#include "shadercache/shadercache.h"

namespace shadercache::layer {

/// docs/pipelines.md describes each setting.
struct Settings {
  std::string application;
  std::string slot;
  shc_verify verify = SHC_VERIFY_BEST_EFFORT;
  /// Empty for none.
  std::string capture;
  uint32_t wait_ms = 0;
  uint32_t fetch_wait_ms = 10'000;
  uint32_t exit_wait_ms = 3000;
  bool record = true;
  bool swap = false;
  bool publish = false;
  bool log = false;
};

/// Reads the environment. `application` may be null. Returns nothing if the layer is disabled, or
/// after printing why a setting is malformed.
std::optional<Settings> ReadSettings(const char* application);

/// Prints one line on standard error, and on Windows to the debugger too.
void PrintMessage(const std::string& text);

}  // namespace shadercache::layer

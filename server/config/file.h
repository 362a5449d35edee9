#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace shadercache {

/// One key of a config file or one variable, as the flag that it stands for would be given.
struct Setting {
  std::string name;
  std::vector<std::string> values;
  /// "FILE:LINE", or the variable's name.
  std::string place;
};

inline bool IsList(const std::string& setting) {
  return setting == "toolchain" || setting == "compiler" || setting == "hide" ||
         setting == "http-host";
}

/// Reads TOML, but for its targets. Underscores in keys count as dashes. Paths may start with ~,
/// and are otherwise relative to the file. Returns InvalidArgument with the file and line.
absl::StatusOr<std::vector<Setting>> ReadConfigFile(const std::string& path);

}  // namespace shadercache

#pragma once

#include <map>
#include <string>

namespace shadercache {

/// The units that a duration may have in a flag, a variable or a config file.
inline std::map<std::string, double> SecondsByUnit() {
  return {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86'400}, {"w", 604'800}};
}

}  // namespace shadercache

#pragma once

#include <map>
#include <string>

namespace shadercache {

/// A GPU and driver that pipelines are built for.
struct Target {
  /// The name of the target that is the daemon's own device.
  static constexpr char kOwnDevice[] = "device";

  std::string name;
  /// Part of the GPU's name; empty for the best one.
  std::string device;
  /// What makes the Vulkan loader find it.
  std::map<std::string, std::string> variables;
};

}  // namespace shadercache

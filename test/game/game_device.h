#pragma once

#include <set>
#include <string>

#include "test/support/plain_device.h"

namespace shadercache::testing {

/// A Vulkan 1.3 device with whatever the GPU has of pipeline libraries, mesh shaders, ray tracing
/// and module identifiers.
class GameDevice {
 public:
  struct Options {
    std::string application;
    /// Robustness and smooth lines, by which drivers compile differently.
    bool has_more_features = false;
    /// Gives Vulkan an allocator that ends the process if another thread calls it.
    bool has_allocator = false;
  };

  explicit GameDevice(const Options& options);
  GameDevice(const GameDevice&) = delete;
  GameDevice& operator=(const GameDevice&) = delete;
  ~GameDevice();

  bool Has(const char* extension) const { return extensions_.contains(extension); }

  VkPhysicalDeviceProperties properties{};
  VkDevice handle = VK_NULL_HANDLE;
  bool has_ycbcr = false;

 private:
  const VkAllocationCallbacks* allocator_ = nullptr;
  VkInstance instance_ = VK_NULL_HANDLE;
  std::set<std::string> extensions_;
};

}  // namespace shadercache::testing

#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <volk.h>

namespace shadercache::testing {

inline void Require(VkResult result) {
  if (result < 0) throw std::runtime_error("Vulkan error " + std::to_string(result));
}

/// A device as a game would open it, through volk's global functions: the best one, with all of its
/// Vulkan 1.3 features. It throws if there is none.
class PlainDevice {
 public:
  /// `more_features` is a chain that goes with the extensions.
  explicit PlainDevice(std::span<const char* const> extensions = {}, void* more_features = nullptr);
  PlainDevice(const PlainDevice&) = delete;
  PlainDevice& operator=(const PlainDevice&) = delete;
  ~PlainDevice();

  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties{};
  VkDevice handle = VK_NULL_HANDLE;
};

}  // namespace shadercache::testing

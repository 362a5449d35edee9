#pragma once

#include <atomic>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "compiler/verifier/gpu/vulkan.h"

namespace shadercache::verifier {

/// The Vulkan loader and an instance. One to a process at a time, since volk's instance functions
/// are global.
class Instance {
 public:
  /// Returns NotFound if there is no loader or driver, and FailedPrecondition if the validation
  /// layer is wanted and not installed.
  static absl::StatusOr<std::unique_ptr<Instance>> Create(bool validation_layer);
  ~Instance();

  /// The best device with Vulkan 1.3 whose name or driver holds `name`, in any case: a discrete
  /// GPU, then any other, then software, and the newest of each. Returns NotFound, listing them
  /// all.
  absl::StatusOr<VkPhysicalDevice> Choose(const std::string& name) const;

  /// Warnings and errors of layers so far. Each is also printed to standard error.
  uint32_t validation_messages() const { return validation_messages_; }

 private:
  Instance() = default;

  VkInstance instance_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  std::atomic<uint32_t> validation_messages_ = 0;
};

struct DeviceName {
  std::string name;
  std::string driver;
};
DeviceName NameOf(VkPhysicalDevice device);

}  // namespace shadercache::verifier

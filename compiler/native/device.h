#pragma once

#include <memory>
#include <set>
#include <string>

#include <absl/status/statusor.h>

#include "proto/vulkan/structures.h"
#include "shadercache/internal/pipelines.pb.h"

namespace shadercache::native {

/// "vkCreateDevice gave VkResult -7".
absl::Status Check(VkResult result, const char* function);

/// The GPU that pipelines are built for, opened as the game would open it. It lasts until the
/// process ends, since a driver that has met a bad pipeline may hang when it is closed.
class Device {
 public:
  /// Returns FailedPrecondition if there is no such GPU, or it cannot be opened.
  static absl::StatusOr<std::unique_ptr<Device>> Open(
      const internal::BuilderRequest::Open& request);

  /// Tries the name of an extension's function too. Null if the device has neither.
  template <typename Function>
  Function Find(const std::string& name) const {
    PFN_vkVoidFunction function = find_(handle_, name.c_str());
    return reinterpret_cast<Function>(function != nullptr ? function
                                                          : find_(handle_, (name + "KHR").c_str()));
  }

  /// Null if the request had no setup.
  VkDevice handle() const { return handle_; }
  /// The GPU and its driver, for people.
  const std::string& name() const { return name_; }
  const VkPhysicalDeviceProperties& properties() const { return properties_; }
  /// Whether the GPU has a feature or an extension.
  bool Supports(const std::string& name) const { return supported_.contains(name); }

 private:
  Device() = default;

  absl::Status Choose(const internal::BuilderRequest::Open& request, uint32_t api_version);
  absl::Status Create(const v1::DeviceSetup& setup, uint32_t api_version);

  PFN_vkGetInstanceProcAddr find_in_instance_ = nullptr;
  PFN_vkGetDeviceProcAddr find_ = nullptr;
  VkInstance instance_ = VK_NULL_HANDLE;
  VkPhysicalDevice physical_ = VK_NULL_HANDLE;
  VkDevice handle_ = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties_{};
  std::string name_;
  std::set<std::string> supported_;
};

#define DEVICE_FUNCTION(device, name) (device).Find<PFN_##name>(#name)

}  // namespace shadercache::native

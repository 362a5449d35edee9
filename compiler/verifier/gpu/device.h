#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "base/status_macros.h"
#include "compiler/verifier/gpu/features.h"

namespace shadercache::verifier {

/// A logical device with every shader feature on, and one queue for graphics and compute.
class Device {
 public:
  /// The instance of `physical` must outlive it.
  static absl::StatusOr<std::unique_ptr<Device>> Create(VkPhysicalDevice physical);
  ~Device();

  VkDevice handle() const { return handle_; }
  VkPhysicalDevice physical() const { return physical_; }
  const VolkDeviceTable& vk() const { return table_; }
  const Features& features() const { return features_; }
  VkFormatProperties FormatProperties(VkFormat format) const;
  /// Whether a sampler may filter images of this format linearly.
  bool Filters(VkFormat format) const;

  /// Records commands, runs them and waits, for a limited time. After a failure the device is lost.
  absl::Status Execute(const std::function<void(VkCommandBuffer)>& record);
  /// A lost device may still be running, so nothing of it may be used or destroyed.
  bool lost() const { return lost_; }

 private:
  explicit Device(VkPhysicalDevice physical) : physical_(physical), features_(physical) {}

  absl::Status Open();
  absl::Status Submit();

  VkPhysicalDevice physical_;
  Features features_;
  VkDevice handle_ = VK_NULL_HANDLE;
  VolkDeviceTable table_{};
  VkQueue queue_ = VK_NULL_HANDLE;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkFence fence_ = VK_NULL_HANDLE;
  bool lost_ = false;
};

/// Owns Vulkan objects, and destroys them in reverse order. `device` must outlive it.
class Scope {
 public:
  explicit Scope(Device& device) : device_(device) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  Device& device() const { return device_; }
  const VolkDeviceTable& vk() const { return device_.vk(); }

  template <typename Handle>
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

  template <typename Handle>
  Handle Own(Handle handle, Destroy<Handle> destroy) {
    deleters_.push_back([=, device = device_.handle()] { destroy(device, handle, nullptr); });
    return handle;
  }

  template <typename Info, typename Handle>
  absl::StatusOr<Handle> Create(const char* call,
                                VkResult (*create)(VkDevice, const Info*,
                                                   const VkAllocationCallbacks*, Handle*),
                                Destroy<Handle> destroy, const Info& info) {
    Handle handle = VK_NULL_HANDLE;
    RETURN_IF_ERROR(Checked(call, create(device_.handle(), &info, nullptr, &handle)));
    return Own(handle, destroy);
  }

 private:
  Device& device_;
  std::vector<std::function<void()>> deleters_;
};

/// `CREATE_OWNED(scope, Sampler, info)` calls vkCreateSampler, for `scope` to destroy.
#define CREATE_OWNED(scope, Type, ...)                                                        \
  (scope).Create("vkCreate" #Type, (scope).vk().vkCreate##Type, (scope).vk().vkDestroy##Type, \
                 __VA_ARGS__)

}  // namespace shadercache::verifier

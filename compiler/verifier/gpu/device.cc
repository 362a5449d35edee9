#include "compiler/verifier/gpu/device.h"

#include <algorithm>
#include <chrono>

namespace shadercache::verifier {
namespace {

// Lavapipe compiles a shader at its first draw, so this must cover a slow compile as well.
constexpr std::chrono::nanoseconds kFenceTimeout = std::chrono::seconds(120);

absl::StatusOr<uint32_t> FindQueueFamily(VkPhysicalDevice physical) {
  uint32_t count = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families.data());
  constexpr VkQueueFlags kNeeded = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
  for (uint32_t i = 0; i < count; ++i) {
    if ((families[i].queueFlags & kNeeded) == kNeeded) return i;
  }
  return absl::UnimplementedError("the device has no queue for graphics and compute");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> Device::Create(VkPhysicalDevice physical) {
  std::unique_ptr<Device> device(new Device(physical));
  RETURN_IF_ERROR(device->Open());
  return device;
}

absl::Status Device::Open() {
  ASSIGN_OR_RETURN(const uint32_t family, FindQueueFamily(physical_));
  const float priority = 0;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  std::vector<const char*> extensions;
  extensions.reserve(features_.extensions.size());
  for (const std::string& name : features_.extensions) extensions.push_back(name.c_str());
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features_.all,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  RETURN_IF_ERROR(Checked("vkCreateDevice", vkCreateDevice(physical_, &info, nullptr, &handle_)));
  volkLoadDeviceTable(&table_, handle_);
  table_.vkGetDeviceQueue(handle_, family, 0, &queue_);

  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                     .queueFamilyIndex = family};
  RETURN_IF_ERROR(
      Checked("vkCreateCommandPool", table_.vkCreateCommandPool(handle_, &pool, nullptr, &pool_)));
  const VkCommandBufferAllocateInfo commands{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = pool_,
      .commandBufferCount = 1};
  RETURN_IF_ERROR(Checked("vkAllocateCommandBuffers",
                          table_.vkAllocateCommandBuffers(handle_, &commands, &commands_)));
  const VkFenceCreateInfo fence{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  return Checked("vkCreateFence", table_.vkCreateFence(handle_, &fence, nullptr, &fence_));
}

Device::~Device() {
  if (handle_ == VK_NULL_HANDLE || lost_) return;
  table_.vkDestroyFence(handle_, fence_, nullptr);
  table_.vkDestroyCommandPool(handle_, pool_, nullptr);
  table_.vkDestroyDevice(handle_, nullptr);
}

VkFormatProperties Device::FormatProperties(VkFormat format) const {
  VkFormatProperties properties;
  vkGetPhysicalDeviceFormatProperties(physical_, format, &properties);
  return properties;
}

bool Device::Filters(VkFormat format) const {
  return (FormatProperties(format).optimalTilingFeatures &
          VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT) != 0;
}

absl::Status Device::Execute(const std::function<void(VkCommandBuffer)>& record) {
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  RETURN_IF_ERROR(Checked("vkBeginCommandBuffer", table_.vkBeginCommandBuffer(commands_, &begin)));
  record(commands_);
  const absl::Status status = Submit();
  lost_ = !status.ok();
  return lost_ ? absl::UnavailableError(status.message()) : status;
}

absl::Status Device::Submit() {
  RETURN_IF_ERROR(Checked("vkEndCommandBuffer", table_.vkEndCommandBuffer(commands_)));
  const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_};
  RETURN_IF_ERROR(Checked("vkQueueSubmit", table_.vkQueueSubmit(queue_, 1, &submit, fence_)));
  RETURN_IF_ERROR(Checked("vkWaitForFences", table_.vkWaitForFences(handle_, 1, &fence_, VK_TRUE,
                                                                    kFenceTimeout.count())));
  return Checked("vkResetFences", table_.vkResetFences(handle_, 1, &fence_));
}

Scope::~Scope() {
  if (device_.lost()) return;
  std::for_each(deleters_.rbegin(), deleters_.rend(), [](const auto& deleter) { deleter(); });
}

}  // namespace shadercache::verifier

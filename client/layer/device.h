#pragma once

#include <optional>

#include <vulkan/vulkan_core.h>

#include "client/layer/settings.h"

namespace shadercache::layer {

/// Takes on a device that the next layer has just made. Without settings it only passes calls on.
void AdoptDevice(VkDevice device, PFN_vkGetDeviceProcAddr next, const VkDeviceCreateInfo& info,
                 const VkPhysicalDeviceProperties& properties,
                 const std::optional<Settings>& settings);

/// The layer's vkGetDeviceProcAddr.
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetDeviceProcAddr(VkDevice device, const char* name);

}  // namespace shadercache::layer

#pragma once

#include <optional>

#include "client/layer/session.h"

namespace shadercache::layer {

/// Registers a device that the next layer has just made. Without settings the layer only forwards
/// that device's calls.
void AdoptDevice(const DeviceFacts& facts, const std::optional<Settings>& settings);

/// Casts a hook to the type that vkGetInstanceProcAddr and vkGetDeviceProcAddr return.
template <typename Function>
PFN_vkVoidFunction Untyped(Function function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

/// The layer's vkGetDeviceProcAddr.
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetDeviceProcAddr(VkDevice device, const char* name);

}  // namespace shadercache::layer

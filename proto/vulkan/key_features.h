#pragma once

// The features of a device that drivers put in the keys of their pipeline caches.

#include <set>
#include <string>

#include "proto/vulkan/structures.h"

namespace shadercache::vulkan {

bool IsKeyFeature(std::string_view name);

/// Leaves out the names that are of other features.
v1::DeviceSetup SetupOf(uint32_t api_version, const std::set<std::string>& features);
v1::DeviceSetup SetupOf(uint32_t api_version, const VkDeviceCreateInfo& device);

/// The payload of the entry with which a Fossilize archive starts.
std::string ApplicationEntryOf(const v1::PipelineApplication& application,
                               const v1::DeviceSetup& setup);

}  // namespace shadercache::vulkan

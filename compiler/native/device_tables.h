#pragma once

// What vk.xml says of devices. proto/vulkan/generate.py makes the tables.

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <span>

namespace shadercache::vulkan {

/// Lists of names have spaces between them.
struct FeatureStructure {
  VkStructureType type;
  uint32_t size;
  /// In the order of its members.
  const char* features;
  /// The extensions and versions that have it, such as VK_VERSION_1_2.
  const char* providers;
};

/// A capability of SPIR-V has a row for each feature or extension that provides it.
struct CapabilityNeed {
  uint32_t capability;
  const char* name;
  const char* provider;
};

extern const char kCoreFeatures[];
extern const std::span<const FeatureStructure> kFeatureStructures;
extern const std::span<const char* const> kDeviceExtensions;
extern const std::span<const CapabilityNeed> kCapabilityNeeds;

}  // namespace shadercache::vulkan

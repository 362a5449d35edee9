#pragma once

#include <set>
#include <string>

#include "compiler/spirv/module.h"
#include "compiler/verifier/gpu/vulkan.h"

namespace shadercache::verifier {

/// All that a device offers to shaders. The verifier turns it all on.
struct Features {
  /// Asks the device, which must have Vulkan 1.3.
  explicit Features(VkPhysicalDevice device);
  /// The structures point at one another.
  Features(const Features&) = delete;
  Features& operator=(const Features&) = delete;

  /// Returns Unimplemented, naming the feature or extension that the module needs and the device
  /// lacks. It follows the Vulkan specification's "SPIR-V Environment" appendix.
  absl::Status Allow(const spirv::Module& module) const;
  /// Whether images, samplers and buffers can all be indexed non-uniformly.
  bool IndexesNonUniformly() const;

  /// Those of the device's extensions that the verifier knows.
  std::set<std::string> extensions;
  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceRobustness2FeaturesEXT robustness{};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float{};
  VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT atomic_float2{};
  VkPhysicalDeviceShaderImageAtomicInt64FeaturesEXT image_int64{};
  VkPhysicalDeviceShaderClockFeaturesKHR clock{};
  VkPhysicalDeviceFragmentShaderBarycentricFeaturesKHR barycentric{};
  VkPhysicalDeviceFragmentShaderInterlockFeaturesEXT interlock{};
  VkPhysicalDeviceFragmentShadingRateFeaturesKHR shading_rate{};
  VkPhysicalDeviceTransformFeedbackFeaturesEXT transform_feedback{};
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR workgroup_layout{};
  VkPhysicalDeviceMeshShaderFeaturesEXT mesh{};
  VkPhysicalDeviceAccelerationStructureFeaturesKHR acceleration{};
  VkPhysicalDeviceRayTracingPipelineFeaturesKHR ray_tracing{};
  VkPhysicalDeviceRayQueryFeaturesKHR ray_query{};

  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties properties11{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties properties12{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};

  const VkPhysicalDeviceFeatures& core() const { return all.features; }
  const VkPhysicalDeviceLimits& limits() const { return properties.properties.limits; }
};

}  // namespace shadercache::verifier

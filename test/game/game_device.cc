#include "test/game/game_device.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace shadercache::testing {
namespace {

void RequireMainThread() {
  if (gettid() == getpid()) return;
  std::fputs("the allocator was called from another thread\n", stderr);
  std::abort();
}

void* Reallocate(void* /*user*/, void* old, size_t size, size_t alignment,
                 VkSystemAllocationScope /*scope*/) {
  RequireMainThread();
  void* const memory = size == 0 ? nullptr : memalign(alignment, size);
  if (old != nullptr && memory != nullptr)
    std::memcpy(memory, old, std::min(size, malloc_usable_size(old)));
  std::free(old);
  return memory;
}

constexpr VkAllocationCallbacks kMainThreadAllocator{
    nullptr,
    [](void* user, size_t size, size_t alignment, VkSystemAllocationScope scope) {
      return Reallocate(user, nullptr, size, alignment, scope);
    },
    Reallocate, [](void* user, void* memory) { Reallocate(user, memory, 0, 1, {}); }};

VkPhysicalDevice NewestGpu(VkInstance instance, VkPhysicalDeviceProperties& chosen) {
  std::vector<VkPhysicalDevice> all(16);
  uint32_t count = all.size();
  Require(vkEnumeratePhysicalDevices(instance, &count, all.data()));
  VkPhysicalDevice newest = VK_NULL_HANDLE;
  for (VkPhysicalDevice each : std::span(all).first(count)) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(each, &properties);
    if (properties.apiVersion <= chosen.apiVersion) continue;
    chosen = properties;
    newest = each;
  }
  if (newest == VK_NULL_HANDLE) throw std::runtime_error("there is no GPU");
  return newest;
}

}  // namespace

GameDevice::GameDevice(const Options& options)
    : allocator_(options.has_allocator ? &kMainThreadAllocator : nullptr) {
  Require(volkInitialize());
  const VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      nullptr,
                                      options.application.c_str(),
                                      1,
                                      "test engine",
                                      2,
                                      VK_API_VERSION_1_3};
  const VkInstanceCreateInfo instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                      .pApplicationInfo = &application};
  Require(vkCreateInstance(&instance, allocator_, &instance_));
  volkLoadInstanceOnly(instance_);
  VkPhysicalDevice physical = NewestGpu(instance_, properties);
  std::vector<VkExtensionProperties> available(1024);
  uint32_t count = available.size();
  Require(vkEnumerateDeviceExtensionProperties(physical, nullptr, &count, available.data()));

  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v13};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &v12};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v11};
  VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT};
  VkPhysicalDeviceMeshShaderFeaturesEXT mesh{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT};
  VkPhysicalDeviceRayTracingPipelineFeaturesKHR rays{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR};
  VkPhysicalDeviceShaderModuleIdentifierFeaturesEXT identifiers{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MODULE_IDENTIFIER_FEATURES_EXT};
  VkPhysicalDeviceRobustness2FeaturesEXT robustness{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT};
  VkPhysicalDeviceLineRasterizationFeaturesEXT lines{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_LINE_RASTERIZATION_FEATURES_EXT};
  std::vector<const char*> enabled;
  for (const auto& [name, link] : std::initializer_list<std::pair<const char*, void*>>{
           {"VK_KHR_pipeline_library", nullptr},
           {"VK_KHR_deferred_host_operations", nullptr},
           {"VK_KHR_acceleration_structure", nullptr},
           {"VK_EXT_graphics_pipeline_library", &libraries},
           {"VK_EXT_mesh_shader", &mesh},
           {"VK_EXT_robustness2", &robustness},
           {"VK_EXT_line_rasterization", &lines},
           {"VK_KHR_ray_tracing_pipeline", &rays},
           {"VK_EXT_shader_module_identifier", &identifiers}}) {
    if (std::ranges::count(available, std::string_view(name),
                           &VkExtensionProperties::extensionName) == 0)
      continue;
    extensions_.insert(enabled.emplace_back(name));
    if (link != nullptr)
      static_cast<VkBaseOutStructure*>(link)->pNext =
          static_cast<VkBaseOutStructure*>(std::exchange(features.pNext, link));
  }
  vkGetPhysicalDeviceFeatures2(physical, &features);
  has_ycbcr = v11.samplerYcbcrConversion != VK_FALSE;
  features.features.robustBufferAccess = v13.robustImageAccess = robustness.robustBufferAccess2 =
      robustness.robustImageAccess2 = lines.smoothLines =
          options.has_more_features ? VK_TRUE : VK_FALSE;
  mesh.meshShaderQueries = mesh.multiviewMeshShader = mesh.primitiveFragmentShadingRateMeshShader =
      VK_FALSE;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
  const VkDeviceCreateInfo device{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &features,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = static_cast<uint32_t>(enabled.size()),
                                  .ppEnabledExtensionNames = enabled.data()};
  Require(vkCreateDevice(physical, &device, allocator_, &handle));
  volkLoadDevice(handle);
}

GameDevice::~GameDevice() {
  vkDestroyDevice(handle, allocator_);
  vkDestroyInstance(instance_, allocator_);
}

}  // namespace shadercache::testing

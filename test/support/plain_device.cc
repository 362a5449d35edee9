#include "test/support/plain_device.h"

#include <algorithm>

namespace shadercache::testing {

PlainDevice::PlainDevice(std::span<const char* const> extensions, void* more_features) {
  Require(volkInitialize());
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                           .pApplicationInfo = &application};
  Require(vkCreateInstance(&instance_info, nullptr, &instance));
  volkLoadInstanceOnly(instance);
  std::vector<VkPhysicalDevice> found(16);
  uint32_t count = found.size();
  Require(vkEnumeratePhysicalDevices(instance, &count, found.data()));
  if (count == 0) throw std::runtime_error("there is no Vulkan device");
  physical = std::ranges::max(std::span(found).first(count), {}, [&](VkPhysicalDevice each) {
    vkGetPhysicalDeviceProperties(each, &properties);
    return std::pair(properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU, properties.apiVersion);
  });
  vkGetPhysicalDeviceProperties(physical, &properties);

  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                       more_features};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v13};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &v12};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v11};
  vkGetPhysicalDeviceFeatures2(physical, &features);
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  Require(vkCreateDevice(physical, &info, nullptr, &handle));
  volkLoadDevice(handle);
}

PlainDevice::~PlainDevice() {
  vkDestroyDevice(handle, nullptr);
  vkDestroyInstance(instance, nullptr);
}

}  // namespace shadercache::testing

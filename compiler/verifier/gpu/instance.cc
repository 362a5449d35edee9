#include "compiler/verifier/gpu/instance.h"

#include <algorithm>
#include <cstdio>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/status_macros.h"

namespace shadercache::verifier {
namespace {

VKAPI_ATTR VkBool32 VKAPI_CALL OnMessage(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                         VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                         const VkDebugUtilsMessengerCallbackDataEXT* data,
                                         void* counter) {
  ++*static_cast<std::atomic<uint32_t>*>(counter);
  std::fprintf(stderr, "validation layer: %s\n", data->pMessage);
  return VK_FALSE;
}

VkPhysicalDeviceProperties PropertiesOf(VkPhysicalDevice device) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(device, &properties);
  return properties;
}

auto Merit(VkPhysicalDevice device) {
  const VkPhysicalDeviceProperties properties = PropertiesOf(device);
  return std::tuple(properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                    properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU, properties.apiVersion);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Instance>> Instance::Create(bool validation_layer) {
  if (volkInitialize() != VK_SUCCESS) {
    return absl::NotFoundError("the Vulkan loader (libvulkan.so.1) is not installed");
  }
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pApplicationName = "shadercache",
                                      .apiVersion = VK_API_VERSION_1_3};
  const char* const layer = "VK_LAYER_KHRONOS_validation";
  // The loader itself provides it.
  const char* const extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application,
                                  .enabledLayerCount = validation_layer ? 1U : 0U,
                                  .ppEnabledLayerNames = &layer,
                                  .enabledExtensionCount = 1,
                                  .ppEnabledExtensionNames = &extension};
  std::unique_ptr<Instance> self(new Instance);
  const VkResult result = vkCreateInstance(&info, nullptr, &self->instance_);
  if (result == VK_ERROR_LAYER_NOT_PRESENT) {
    return absl::FailedPreconditionError("the Khronos validation layer is not installed");
  }
  if (result != VK_SUCCESS) return absl::NotFoundError("no Vulkan driver is installed");
  volkLoadInstanceOnly(self->instance_);
  const VkDebugUtilsMessengerCreateInfoEXT messenger{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                     VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      .pfnUserCallback = OnMessage,
      .pUserData = &self->validation_messages_};
  RETURN_IF_ERROR(Checked(
      "vkCreateDebugUtilsMessengerEXT",
      vkCreateDebugUtilsMessengerEXT(self->instance_, &messenger, nullptr, &self->messenger_)));
  return self;
}

Instance::~Instance() {
  if (messenger_ != VK_NULL_HANDLE) vkDestroyDebugUtilsMessengerEXT(instance_, messenger_, nullptr);
  if (instance_ != VK_NULL_HANDLE) vkDestroyInstance(instance_, nullptr);
}

absl::StatusOr<VkPhysicalDevice> Instance::Choose(const std::string& name) const {
  uint32_t count = 0;
  vkEnumeratePhysicalDevices(instance_, &count, nullptr);
  std::vector<VkPhysicalDevice> devices(count);
  vkEnumeratePhysicalDevices(instance_, &count, devices.data());
  std::vector<std::string> seen;
  std::erase_if(devices, [&](VkPhysicalDevice device) {
    const VkPhysicalDeviceProperties properties = PropertiesOf(device);
    if (properties.apiVersion < VK_API_VERSION_1_3) {
      seen.push_back(absl::StrCat(properties.deviceName, " (lacks Vulkan 1.3)"));
      return true;
    }
    const DeviceName named = NameOf(device);
    seen.push_back(absl::StrCat(named.name, ", ", named.driver));
    // Mesa's software driver is known as lavapipe, but calls itself llvmpipe.
    const std::string wanted = absl::EqualsIgnoreCase(name, "lavapipe") ? "llvmpipe" : name;
    return !absl::StrContains(absl::AsciiStrToLower(seen.back()), absl::AsciiStrToLower(wanted));
  });
  if (!devices.empty()) return std::ranges::max(devices, {}, Merit);
  return absl::NotFoundError(
      absl::StrCat("no Vulkan device ", name.empty() ? "will do" : "matches \"" + name + "\"",
                   "; found: ", seen.empty() ? "none" : absl::StrJoin(seen, "; ")));
}

DeviceName NameOf(VkPhysicalDevice device) {
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
  vkGetPhysicalDeviceProperties2(device, &properties);
  return {properties.properties.deviceName,
          absl::StrCat(driver.driverName, " ", driver.driverInfo)};
}

}  // namespace shadercache::verifier

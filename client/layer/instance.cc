// The layer as the Vulkan loader sees it, up to the making of a device.

#include <string_view>
#include <utility>

#include <vulkan/vk_layer.h>

#include "client/layer/device.h"
#include "client/layer/handle_map.h"
#include "proto/valid_utf8.h"

namespace shadercache::layer {
namespace {

using Allocator = const VkAllocationCallbacks*;

struct Instance {
  VkInstance handle;
  PFN_vkGetInstanceProcAddr find_next;
  PFN_vkDestroyInstance destroy;
  PFN_vkGetPhysicalDeviceProperties get_properties;
  std::optional<Settings> settings;
  v1::PipelineApplication application;
  uint32_t api_version;
  bool has_allocator;
};

// Takes this layer's link off the loader's list, which leaves the list ready for the next layer.
template <typename LoaderInfo>
auto* TakeLink(const void* chain, VkStructureType type) {
  auto* info = const_cast<LoaderInfo*>(static_cast<const LoaderInfo*>(chain));
  while (info->sType != type || info->function != VK_LAYER_LINK_INFO)
    info = const_cast<LoaderInfo*>(static_cast<const LoaderInfo*>(info->pNext));
  return std::exchange(info->u.pLayerInfo, info->u.pLayerInfo->pNext);
}

v1::PipelineApplication ApplicationOf(const VkApplicationInfo& info) {
  const auto text_of = [](const char* name) { return ShortName(name == nullptr ? "" : name); };
  v1::PipelineApplication application;
  application.set_application_name(text_of(info.pApplicationName));
  application.set_application_version(info.applicationVersion);
  application.set_engine_name(text_of(info.pEngineName));
  application.set_engine_version(info.engineVersion);
  return application;
}

#define FIND(find, instance, name) reinterpret_cast<PFN_##name>((find)(instance, #name))

VKAPI_ATTR VkResult VKAPI_CALL CreateInstance(const VkInstanceCreateInfo* info, Allocator allocator,
                                              VkInstance* handle) {
  const PFN_vkGetInstanceProcAddr next =
      TakeLink<VkLayerInstanceCreateInfo>(info->pNext,
                                          VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
          ->pfnNextGetInstanceProcAddr;
  const VkResult result = FIND(next, VK_NULL_HANDLE, vkCreateInstance)(info, allocator, handle);
  if (result != VK_SUCCESS) return result;
  const VkApplicationInfo application =
      info->pApplicationInfo != nullptr ? *info->pApplicationInfo : VkApplicationInfo{};
  HandleMap<Instance>::All().Add(
      *handle, std::make_unique<Instance>(
                   Instance{*handle, next, FIND(next, *handle, vkDestroyInstance),
                            FIND(next, *handle, vkGetPhysicalDeviceProperties),
                            ReadSettings(application.pApplicationName), ApplicationOf(application),
                            application.apiVersion, allocator != nullptr}));
  return result;
}

VKAPI_ATTR void VKAPI_CALL DestroyInstance(VkInstance handle, Allocator allocator) {
  if (handle != VK_NULL_HANDLE) HandleMap<Instance>::All().Take(handle)->destroy(handle, allocator);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateDevice(VkPhysicalDevice physical,
                                            const VkDeviceCreateInfo* info, Allocator allocator,
                                            VkDevice* device) {
  const Instance& instance = HandleMap<Instance>::All().Of(physical);
  const VkLayerDeviceLink next =
      *TakeLink<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  const VkResult result = FIND(next.pfnNextGetInstanceProcAddr, instance.handle, vkCreateDevice)(
      physical, info, allocator, device);
  if (result != VK_SUCCESS) return result;
  VkPhysicalDeviceProperties properties;
  instance.get_properties(physical, &properties);
  AdoptDevice({*device, next.pfnNextGetDeviceProcAddr, *info, properties, instance.application,
               instance.api_version, instance.has_allocator || allocator != nullptr},
              instance.settings);
  return result;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetInstanceProcAddr(VkInstance handle, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetInstanceProcAddr") return Untyped(GetInstanceProcAddr);
  if (wanted == "vkCreateInstance") return Untyped(CreateInstance);
  if (wanted == "vkDestroyInstance") return Untyped(DestroyInstance);
  if (wanted == "vkCreateDevice") return Untyped(CreateDevice);
  if (wanted == "vkGetDeviceProcAddr") return Untyped(GetDeviceProcAddr);
  if (handle == VK_NULL_HANDLE) return nullptr;
  return HandleMap<Instance>::All().Of(handle).find_next(handle, name);
}

}  // namespace
}  // namespace shadercache::layer

VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* pVersionStruct) {
  constexpr uint32_t kVersion = 2;
  if (pVersionStruct->loaderLayerInterfaceVersion < kVersion) return VK_ERROR_INITIALIZATION_FAILED;
  pVersionStruct->loaderLayerInterfaceVersion = kVersion;
  pVersionStruct->pfnGetInstanceProcAddr = shadercache::layer::GetInstanceProcAddr;
  pVersionStruct->pfnGetDeviceProcAddr = shadercache::layer::GetDeviceProcAddr;
  pVersionStruct->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}

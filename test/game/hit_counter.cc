// A Vulkan layer for programs that cannot be told to forbid compiling. It first tries each pipeline
// that has code with compiling forbidden, and prints "pipeline hit" or "pipeline miss" on standard
// error. It is for one device at a time.

#include <vulkan/vk_layer.h>

#include <cstdio>
#include <span>
#include <string_view>
#include <utility>

namespace shadercache::testing {
namespace {

PFN_vkGetInstanceProcAddr find_in_instance = nullptr;
PFN_vkGetDeviceProcAddr find_in_device = nullptr;

#define NEXT(find, handle, name) reinterpret_cast<PFN_##name>((find)(handle, #name))

template <typename LoaderInfo>
auto* TakeLink(const void* chain, VkStructureType type) {
  auto* info = const_cast<LoaderInfo*>(static_cast<const LoaderInfo*>(chain));
  while (info->sType != type || info->function != VK_LAYER_LINK_INFO)
    info = const_cast<LoaderInfo*>(static_cast<const LoaderInfo*>(info->pNext));
  return std::exchange(info->u.pLayerInfo, info->u.pLayerInfo->pNext);
}

bool HasCode(const VkComputePipelineCreateInfo& /*info*/) { return true; }
bool HasCode(const VkGraphicsPipelineCreateInfo& info) {
  return info.stageCount > 0 ||
         (info.flags & VK_PIPELINE_CREATE_LINK_TIME_OPTIMIZATION_BIT_EXT) != 0;
}

template <typename Info, typename Create>
VkResult Count(Create create, VkDevice device, VkPipelineCache cache, uint32_t count,
               const Info* infos, const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  for (Info info : std::span(infos, count)) {
    if (!HasCode(info)) continue;
    info.flags |= VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
    VkPipeline tried = VK_NULL_HANDLE;
    std::fputs(create(device, cache, 1, &info, nullptr, &tried) == VK_SUCCESS ? "pipeline hit\n"
                                                                              : "pipeline miss\n",
               stderr);
    NEXT(find_in_device, device, vkDestroyPipeline)(device, tried, nullptr);
  }
  return create(device, cache, count, infos, allocator, pipelines);
}

template <typename Function>
PFN_vkVoidFunction Untyped(Function function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

PFN_vkVoidFunction GetDeviceProcAddr(VkDevice handle, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkCreateGraphicsPipelines")
    return Untyped<PFN_vkCreateGraphicsPipelines>([](VkDevice device, auto... rest) {
      return Count(NEXT(find_in_device, device, vkCreateGraphicsPipelines), device, rest...);
    });
  if (wanted == "vkCreateComputePipelines")
    return Untyped<PFN_vkCreateComputePipelines>([](VkDevice device, auto... rest) {
      return Count(NEXT(find_in_device, device, vkCreateComputePipelines), device, rest...);
    });
  return wanted == "vkGetDeviceProcAddr" ? Untyped(GetDeviceProcAddr)
                                         : find_in_device(handle, name);
}

VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* instance) {
  find_in_instance = TakeLink<VkLayerInstanceCreateInfo>(
                         info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                         ->pfnNextGetInstanceProcAddr;
  return NEXT(find_in_instance, nullptr, vkCreateInstance)(info, allocator, instance);
}

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkDevice* device) {
  const VkLayerDeviceLink* const next =
      TakeLink<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  find_in_device = next->pfnNextGetDeviceProcAddr;
  return NEXT(next->pfnNextGetInstanceProcAddr, nullptr, vkCreateDevice)(physical, info, allocator,
                                                                         device);
}

PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkCreateInstance") return Untyped(CreateInstance);
  if (wanted == "vkCreateDevice") return Untyped(CreateDevice);
  return wanted == "vkGetInstanceProcAddr" ? Untyped(GetInstanceProcAddr)
                                           : find_in_instance(instance, name);
}

}  // namespace
}  // namespace shadercache::testing

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* pVersionStruct) {
  pVersionStruct->pfnGetInstanceProcAddr = shadercache::testing::GetInstanceProcAddr;
  pVersionStruct->pfnGetDeviceProcAddr = shadercache::testing::GetDeviceProcAddr;
  return VK_SUCCESS;
}

#include "client/layer/device.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "client/layer/handle_map.h"
#include "client/layer/swap.h"

namespace shadercache::layer {
namespace {

using Allocator = const VkAllocationCallbacks*;
using vulkan::BitsOf;
using enum vulkan::HandleType;

// Each function that the layer hooks, and its hook. None of them is called in a frame that makes no
// object.
#define SHADERCACHE_HOOKS(HOOK)                                                               \
  HOOK(vkCreateComputePipelines, CreatePipelines<NEXT(vkCreateComputePipelines)>)             \
  HOOK(vkCreateDescriptorSetLayout, Create<NEXT(vkCreateDescriptorSetLayout), kSetLayout>)    \
  HOOK(vkCreateGraphicsPipelines, CreatePipelines<NEXT(vkCreateGraphicsPipelines)>)           \
  HOOK(vkCreatePipelineCache, CreatePipelineCache)                                            \
  HOOK(vkCreatePipelineLayout, Create<NEXT(vkCreatePipelineLayout), kPipelineLayout>)         \
  HOOK(vkCreateRayTracingPipelinesKHR, CreateRayTracingPipelines)                             \
  HOOK(vkCreateRayTracingPipelinesNV, CreateRayTracingPipelinesOfNvidia)                      \
  HOOK(vkCreateRenderPass, Create<NEXT(vkCreateRenderPass), kRenderPass>)                     \
  HOOK(vkCreateRenderPass2, Create<NEXT(vkCreateRenderPass2), kRenderPass>)                   \
  HOOK(vkCreateRenderPass2KHR, Create<NEXT(vkCreateRenderPass2KHR), kRenderPass>)             \
  HOOK(vkCreateSampler, Create<NEXT(vkCreateSampler), kSampler>)                              \
  HOOK(vkCreateSamplerYcbcrConversion,                                                        \
       Create<NEXT(vkCreateSamplerYcbcrConversion), kYcbcrConversion>)                        \
  HOOK(vkCreateSamplerYcbcrConversionKHR,                                                     \
       Create<NEXT(vkCreateSamplerYcbcrConversionKHR), kYcbcrConversion>)                     \
  HOOK(vkCreateShaderModule, Create<NEXT(vkCreateShaderModule), kModule>)                     \
  HOOK(vkCreateShadersEXT, CreateShaders)                                                     \
  HOOK(vkDestroyDescriptorSetLayout, Destroy<NEXT(vkDestroyDescriptorSetLayout), kSetLayout>) \
  HOOK(vkDestroyDevice, DestroyDevice)                                                        \
  HOOK(vkDestroyPipeline, Destroy<NEXT(vkDestroyPipeline), kPipeline>)                        \
  HOOK(vkDestroyPipelineCache, DestroyPipelineCache)                                          \
  HOOK(vkDestroyPipelineLayout, Destroy<NEXT(vkDestroyPipelineLayout), kPipelineLayout>)      \
  HOOK(vkDestroyRenderPass, Destroy<NEXT(vkDestroyRenderPass), kRenderPass>)                  \
  HOOK(vkDestroySampler, Destroy<NEXT(vkDestroySampler), kSampler>)                           \
  HOOK(vkDestroySamplerYcbcrConversion,                                                       \
       Destroy<NEXT(vkDestroySamplerYcbcrConversion), kYcbcrConversion>)                      \
  HOOK(vkDestroySamplerYcbcrConversionKHR,                                                    \
       Destroy<NEXT(vkDestroySamplerYcbcrConversionKHR), kYcbcrConversion>)                   \
  HOOK(vkDestroyShaderModule, Destroy<NEXT(vkDestroyShaderModule), kModule>)                  \
  HOOK(vkGetShaderModuleCreateInfoIdentifierEXT, GetCreateInfoIdentifier)                     \
  HOOK(vkGetShaderModuleIdentifierEXT, GetModuleIdentifier)                                   \
  HOOK(vkMergePipelineCaches, MergePipelineCaches)

// The next layer's functions.
struct Functions {
#define DECLARE(name, ...) PFN_##name name;
  SHADERCACHE_HOOKS(DECLARE)
#undef DECLARE
};
#define NEXT(name) &Functions::name

struct Device {
  Recorder* recorder() const { return session->recorder(); }

  VkPipelineCache CacheFor(VkPipelineCache theirs) const {
    SharedPipelineCache* const shared = session->pipeline_cache();
    return theirs == VK_NULL_HANDLE && shared != nullptr ? shared->Own() : theirs;
  }

  PFN_vkGetDeviceProcAddr find_next;
  Functions next;
  // Null if the layer is off. Only vkDestroyDevice is hooked then.
  std::unique_ptr<Session> session;
  // A child of fork has its parent's devices, but none of their threads.
  pid_t owner = getpid();
};

Device& DeviceOf(VkDevice handle) { return HandleMap<Device>::All().Of(handle); }

VKAPI_ATTR void VKAPI_CALL DestroyDevice(VkDevice handle, Allocator allocator) {
  if (handle == VK_NULL_HANDLE) return;
  // The session's thread has been killed, perhaps with a lock held.
  if (library::IsProcessEnding()) return DeviceOf(handle).next.vkDestroyDevice(handle, allocator);
  const std::unique_ptr<Device> device = HandleMap<Device>::All().Take(handle);
  if (device->session != nullptr) device->session->Close();
  device->next.vkDestroyDevice(handle, allocator);
}

template <auto kNext, vulkan::HandleType kType, typename Info, typename Handle>
VKAPI_ATTR VkResult VKAPI_CALL Create(VkDevice handle, const Info* info, Allocator allocator,
                                      Handle* made) {
  const Device& device = DeviceOf(handle);
  Swap swap(device.session->shaders());
  const Info* given = info;
  if constexpr (kType == kModule) given = swap.Of(info, 1);
  const VkResult result = (device.next.*kNext)(handle, given, allocator, made);
  if (Recorder* const recorder = device.recorder(); recorder != nullptr && result == VK_SUCCESS)
    recorder->objects().Add(kType, BitsOf(*made), recorder->objects().Describe(*info));
  return result;
}

template <auto kNext, vulkan::HandleType kType, typename Handle>
VKAPI_ATTR void VKAPI_CALL Destroy(VkDevice handle, Handle object, Allocator allocator) {
  const Device& device = DeviceOf(handle);
  if (Recorder* const recorder = device.recorder())
    recorder->objects().Remove(kType, BitsOf(object));
  (device.next.*kNext)(handle, object, allocator);
}

template <auto kNext, typename Info>
VKAPI_ATTR VkResult VKAPI_CALL CreatePipelines(VkDevice handle, VkPipelineCache theirs,
                                               uint32_t count, const Info* infos,
                                               Allocator allocator, VkPipeline* pipelines) {
  const Device& device = DeviceOf(handle);
  Swap swap(device.session->shaders());
  const VkResult result = (device.next.*kNext)(handle, device.CacheFor(theirs), count,
                                               swap.Of(infos, count), allocator, pipelines);
  if (Recorder* const recorder = device.recorder())
    recorder->AddPipelines(std::span(infos, count), pipelines, result);
  return result;
}

VKAPI_ATTR VkResult VKAPI_CALL CreateRayTracingPipelines(
    VkDevice handle, VkDeferredOperationKHR deferred, VkPipelineCache theirs, uint32_t count,
    const VkRayTracingPipelineCreateInfoKHR* infos, Allocator allocator, VkPipeline* pipelines) {
  const Device& device = DeviceOf(handle);
  // A deferred call would outlive the copies.
  Swap swap(deferred == VK_NULL_HANDLE ? device.session->shaders() : nullptr);
  const VkResult result =
      device.next.vkCreateRayTracingPipelinesKHR(handle, deferred, device.CacheFor(theirs), count,
                                                 swap.Of(infos, count), allocator, pipelines);
  if (Recorder* const recorder = device.recorder())
    recorder->AddPipelines(std::span(infos, count), pipelines, result);
  return result;
}

VKAPI_ATTR VkResult VKAPI_CALL CreateRayTracingPipelinesOfNvidia(
    VkDevice handle, VkPipelineCache cache, uint32_t count,
    const VkRayTracingPipelineCreateInfoNV* infos, Allocator allocator, VkPipeline* pipelines) {
  const Device& device = DeviceOf(handle);
  if (Recorder* const recorder = device.recorder())
    recorder->CountUnrecorded("it is of VK_NV_ray_tracing", count);
  return device.next.vkCreateRayTracingPipelinesNV(handle, cache, count, infos, allocator,
                                                   pipelines);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateShaders(VkDevice handle, uint32_t count,
                                             const VkShaderCreateInfoEXT* infos,
                                             Allocator allocator, VkShaderEXT* shaders) {
  const Device& device = DeviceOf(handle);
  if (Recorder* const recorder = device.recorder())
    recorder->CountUnrecorded("it is a shader object, which no pipeline cache holds", count);
  Swap swap(device.session->shaders());
  return device.next.vkCreateShadersEXT(handle, count, swap.Of(infos, count), allocator, shaders);
}

// The identifier must be that of the code which the driver would get.
VKAPI_ATTR void VKAPI_CALL GetCreateInfoIdentifier(VkDevice handle,
                                                   const VkShaderModuleCreateInfo* info,
                                                   VkShaderModuleIdentifierEXT* identifier) {
  const Device& device = DeviceOf(handle);
  Swap swap(device.session->shaders());
  device.next.vkGetShaderModuleCreateInfoIdentifierEXT(handle, swap.Of(info, 1), identifier);
  if (Recorder* const recorder = device.recorder())
    recorder->objects().AddIdentifier(*identifier, recorder->objects().Describe(*info));
}

VKAPI_ATTR void VKAPI_CALL GetModuleIdentifier(VkDevice handle, VkShaderModule module,
                                               VkShaderModuleIdentifierEXT* identifier) {
  const Device& device = DeviceOf(handle);
  device.next.vkGetShaderModuleIdentifierEXT(handle, module, identifier);
  if (Recorder* const recorder = device.recorder())
    recorder->objects().AddIdentifier(*identifier,
                                      recorder->objects().Find(kModule, BitsOf(module)));
}

VKAPI_ATTR VkResult VKAPI_CALL CreatePipelineCache(VkDevice handle,
                                                   const VkPipelineCacheCreateInfo* info,
                                                   Allocator allocator, VkPipelineCache* cache) {
  const Device& device = DeviceOf(handle);
  SharedPipelineCache* const shared = device.session->pipeline_cache();
  VkPipelineCacheCreateInfo given = *info;
  // Publishing reads the cache from the layer's thread.
  if (shared != nullptr && shared->is_published())
    given.flags &= ~VK_PIPELINE_CACHE_CREATE_EXTERNALLY_SYNCHRONIZED_BIT;
  const VkResult result = device.next.vkCreatePipelineCache(handle, &given, allocator, cache);
  if (shared != nullptr && result == VK_SUCCESS) shared->Adopt(*cache, allocator != nullptr);
  return result;
}

VKAPI_ATTR void VKAPI_CALL DestroyPipelineCache(VkDevice handle, VkPipelineCache cache,
                                                Allocator allocator) {
  const Device& device = DeviceOf(handle);
  if (SharedPipelineCache* const shared = device.session->pipeline_cache()) shared->Release(cache);
  device.next.vkDestroyPipelineCache(handle, cache, allocator);
}

VKAPI_ATTR VkResult VKAPI_CALL MergePipelineCaches(VkDevice handle, VkPipelineCache into,
                                                   uint32_t count, const VkPipelineCache* from) {
  const Device& device = DeviceOf(handle);
  SharedPipelineCache* const shared = device.session->pipeline_cache();
  const auto lock = shared != nullptr ? shared->LockForMerge() : std::unique_lock<std::mutex>();
  return device.next.vkMergePipelineCaches(handle, into, count, from);
}

// Many games exit without destroying their device. On Windows the layer's thread is gone by then.
void FinishRecordingAtExit() {
#ifndef _WIN32
  [[maybe_unused]] static const int kRegistered = std::atexit([] {
    HandleMap<Device>::All().ForEach([](Device& device) {
      if (device.session != nullptr && device.owner == getpid()) device.session->FinishRecording();
    });
  });
#endif
}

}  // namespace

void AdoptDevice(const DeviceFacts& facts, const std::optional<Settings>& settings) {
  auto device = std::make_unique<Device>();
  device->find_next = facts.find_next;
#define FIND_NEXT(name, ...) \
  device->next.name = reinterpret_cast<PFN_##name>(facts.find_next(facts.handle, #name));
  SHADERCACHE_HOOKS(FIND_NEXT)
#undef FIND_NEXT
  if (settings) device->session = Session::Start(*settings, facts);
  HandleMap<Device>::All().Add(facts.handle, std::move(device));
  FinishRecordingAtExit();
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetDeviceProcAddr(VkDevice device, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetDeviceProcAddr") return Untyped(GetDeviceProcAddr);
  if (wanted == "vkDestroyDevice") return Untyped(DestroyDevice);
  const Device& state = DeviceOf(device);
  const PFN_vkVoidFunction next = state.find_next(device, name);
  if (next == nullptr || state.session == nullptr) return next;
#define ENTRY(name, ...) {#name, Untyped(static_cast<PFN_##name>(__VA_ARGS__))},
  const std::pair<std::string_view, PFN_vkVoidFunction> hooks[] = {SHADERCACHE_HOOKS(ENTRY)};
#undef ENTRY
  const auto* hook = std::ranges::find(hooks, wanted, [](const auto& each) { return each.first; });
  return hook == std::end(hooks) ? next : hook->second;
}

}  // namespace shadercache::layer

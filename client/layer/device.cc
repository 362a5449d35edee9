#include "client/layer/device.h"

#include <algorithm>
#include <span>

#include "client/layer/handle_map.h"
#include "client/layer/shared_pipeline_cache.h"
#include "client/layer/swap.h"

namespace shadercache::layer {
namespace {

using Allocator = const VkAllocationCallbacks*;

// A game is not kept waiting for a daemon that is not there.
constexpr uint32_t kRetryTimeoutMs = 50;

shc::Client MakeClient() {
  auto desc = shc::Sized<shc_client_desc>();
  desc.patience_ms = kRetryTimeoutMs;
  return shc::Client(desc);
}

struct CacheState {
  explicit CacheState(Settings given) : settings(std::move(given)) {}

  VkPipelineCache CacheFor(VkPipelineCache theirs) const {
    return theirs == VK_NULL_HANDLE && pipeline_cache ? pipeline_cache->Own() : theirs;
  }

  const Settings settings;
  const shc::Client client = MakeClient();
  ShaderFinder shaders{client, settings};
  std::optional<SharedPipelineCache> pipeline_cache;
};

struct Device {
  template <typename Function>
  Function Next(const char* name) const {
    return reinterpret_cast<Function>(find_next(handle, name));
  }

  VkDevice handle;
  PFN_vkGetDeviceProcAddr find_next;
  // Null if the layer is off.
  std::unique_ptr<CacheState> cache_state;
};

// The next layer's function is looked up on each call, which is cheap beside the hooked calls.
#define NEXT(device, name) (device).Next<PFN_##name>(#name)

Device& DeviceOf(VkDevice handle) { return HandleMap<Device>::All().Of(handle); }

VKAPI_ATTR void VKAPI_CALL DestroyDevice(VkDevice handle, Allocator allocator) {
  if (handle == VK_NULL_HANDLE) return;
  const std::unique_ptr<Device> device = HandleMap<Device>::All().Take(handle);
  if (CacheState* const cache_state = device->cache_state.get()) {
    const uint32_t budget = cache_state->settings.exit_wait_ms;
    const auto start = std::chrono::steady_clock::now();
    const std::string pipelines = cache_state->pipeline_cache
                                      ? cache_state->pipeline_cache->Close(budget)
                                      : "pipeline cache: left alone";
    const int64_t spent = (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1);
    // Shaders that arrive during this wait are hits in the next run.
    cache_state->client.Flush(budget - std::min<int64_t>(spent, budget));
    if (cache_state->settings.log) PrintMessage(cache_state->shaders.Summary() + "; " + pipelines);
  }
  NEXT(*device, vkDestroyDevice)(handle, allocator);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateShaderModule(VkDevice handle,
                                                  const VkShaderModuleCreateInfo* info,
                                                  Allocator allocator, VkShaderModule* module) {
  const Device& device = DeviceOf(handle);
  Swap swap(device.cache_state->shaders);
  return NEXT(device, vkCreateShaderModule)(handle, swap.Of(info, 1), allocator, module);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateShaders(VkDevice handle, uint32_t count,
                                             const VkShaderCreateInfoEXT* infos,
                                             Allocator allocator, VkShaderEXT* shaders) {
  const Device& device = DeviceOf(handle);
  Swap swap(device.cache_state->shaders);
  return NEXT(device, vkCreateShadersEXT)(handle, count, swap.Of(infos, count), allocator, shaders);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateGraphicsPipelines(VkDevice handle, VkPipelineCache theirs,
                                                       uint32_t count,
                                                       const VkGraphicsPipelineCreateInfo* infos,
                                                       Allocator allocator, VkPipeline* pipelines) {
  const Device& device = DeviceOf(handle);
  Swap swap(device.cache_state->shaders);
  return NEXT(device, vkCreateGraphicsPipelines)(handle, device.cache_state->CacheFor(theirs),
                                                 count, swap.Of(infos, count), allocator,
                                                 pipelines);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateComputePipelines(VkDevice handle, VkPipelineCache theirs,
                                                      uint32_t count,
                                                      const VkComputePipelineCreateInfo* infos,
                                                      Allocator allocator, VkPipeline* pipelines) {
  const Device& device = DeviceOf(handle);
  Swap swap(device.cache_state->shaders);
  return NEXT(device, vkCreateComputePipelines)(handle, device.cache_state->CacheFor(theirs), count,
                                                swap.Of(infos, count), allocator, pipelines);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateRayTracingPipelines(
    VkDevice handle, VkDeferredOperationKHR deferred, VkPipelineCache theirs, uint32_t count,
    const VkRayTracingPipelineCreateInfoKHR* infos, Allocator allocator, VkPipeline* pipelines) {
  const Device& device = DeviceOf(handle);
  Swap swap(device.cache_state->shaders);
  // A deferred call would outlive the copies.
  if (deferred == VK_NULL_HANDLE) infos = swap.Of(infos, count);
  return NEXT(device, vkCreateRayTracingPipelinesKHR)(
      handle, deferred, device.cache_state->CacheFor(theirs), count, infos, allocator, pipelines);
}

VKAPI_ATTR VkResult VKAPI_CALL CreatePipelineCache(VkDevice handle,
                                                   const VkPipelineCacheCreateInfo* info,
                                                   Allocator allocator, VkPipelineCache* cache) {
  const Device& device = DeviceOf(handle);
  VkPipelineCacheCreateInfo shared = *info;
  // The layer reads the cache from a thread of its own.
  shared.flags &= ~VK_PIPELINE_CACHE_CREATE_EXTERNALLY_SYNCHRONIZED_BIT;
  const VkResult result = NEXT(device, vkCreatePipelineCache)(handle, &shared, allocator, cache);
  if (result == VK_SUCCESS) device.cache_state->pipeline_cache->Adopt(*cache);
  return result;
}

VKAPI_ATTR void VKAPI_CALL DestroyPipelineCache(VkDevice handle, VkPipelineCache cache,
                                                Allocator allocator) {
  const Device& device = DeviceOf(handle);
  device.cache_state->pipeline_cache->Release(cache);
  NEXT(device, vkDestroyPipelineCache)(handle, cache, allocator);
}

VKAPI_ATTR VkResult VKAPI_CALL MergePipelineCaches(VkDevice handle, VkPipelineCache into,
                                                   uint32_t count, const VkPipelineCache* from) {
  const Device& device = DeviceOf(handle);
  const std::unique_lock lock = device.cache_state->pipeline_cache->LockForMerge();
  return NEXT(device, vkMergePipelineCaches)(handle, into, count, from);
}

// Pipelines that are made from binaries, or to give them, may have no cache.
bool UsesPipelineBinaries(const VkDeviceCreateInfo& info) {
  return std::ranges::count(std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount),
                            std::string_view("VK_KHR_pipeline_binary")) > 0;
}

}  // namespace

void AdoptDevice(VkDevice device, PFN_vkGetDeviceProcAddr next, const VkDeviceCreateInfo& info,
                 const VkPhysicalDeviceProperties& properties,
                 const std::optional<Settings>& settings) {
  std::unique_ptr<CacheState> cache_state =
      settings ? std::make_unique<CacheState>(*settings) : nullptr;
  if (cache_state != nullptr && !UsesPipelineBinaries(info))
    cache_state->pipeline_cache.emplace(device, next, properties, cache_state->client,
                                        cache_state->settings);
  HandleMap<Device>::All().Add(
      device, std::make_unique<Device>(Device{device, next, std::move(cache_state)}));
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetDeviceProcAddr(VkDevice device, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetDeviceProcAddr") return Untyped(GetDeviceProcAddr);
  if (wanted == "vkDestroyDevice") return Untyped(DestroyDevice);
  const Device& state = DeviceOf(device);
  const PFN_vkVoidFunction next = state.find_next(device, name);
  if (next == nullptr || state.cache_state == nullptr) return next;
  if (!state.cache_state->pipeline_cache && wanted.find("PipelineCache") != std::string_view::npos)
    return next;
  const std::pair<std::string_view, PFN_vkVoidFunction> hooks[] = {
      {"vkCreateComputePipelines", Untyped(CreateComputePipelines)},
      {"vkCreateGraphicsPipelines", Untyped(CreateGraphicsPipelines)},
      {"vkCreatePipelineCache", Untyped(CreatePipelineCache)},
      {"vkCreateRayTracingPipelinesKHR", Untyped(CreateRayTracingPipelines)},
      {"vkCreateShaderModule", Untyped(CreateShaderModule)},
      {"vkCreateShadersEXT", Untyped(CreateShaders)},
      {"vkDestroyPipelineCache", Untyped(DestroyPipelineCache)},
      {"vkMergePipelineCaches", Untyped(MergePipelineCaches)}};
  const auto* hook = std::ranges::find(hooks, wanted, [](const auto& each) { return each.first; });
  return hook == std::end(hooks) ? next : hook->second;
}

}  // namespace shadercache::layer

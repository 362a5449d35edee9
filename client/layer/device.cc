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
constexpr uint32_t kPatienceMs = 50;

shc::Client MakeClient() {
  auto desc = shc::Sized<shc_client_desc>();
  desc.patience_ms = kPatienceMs;
  return shc::Client(desc);
}

struct Service {
  explicit Service(Settings given) : settings(std::move(given)) {}

  const Settings settings;
  const shc::Client client = MakeClient();
  ShaderSource shaders{client, settings};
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
  std::unique_ptr<Service> service;
};

// What is hooked takes far longer than looking the next layer's function up.
#define NEXT(device, name) (device).Next<PFN_##name>(#name)

Device& DeviceOf(VkDevice handle) { return HandleMap<Device>::All().Of(handle); }

VKAPI_ATTR void VKAPI_CALL DestroyDevice(VkDevice handle, Allocator allocator) {
  if (handle == VK_NULL_HANDLE) return;
  const std::unique_ptr<Device> device = HandleMap<Device>::All().Take(handle);
  if (Service* const service = device->service.get()) {
    const std::string pipelines =
        service->pipeline_cache ? service->pipeline_cache->Close() : "pipeline cache: left alone";
    // What arrives by now is a hit in the next run.
    service->client.Flush(service->settings.exit_wait_ms);
    if (service->settings.log) Say(service->shaders.Summary() + "; " + pipelines);
  }
  NEXT(*device, vkDestroyDevice)(handle, allocator);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateShaderModule(VkDevice handle,
                                                  const VkShaderModuleCreateInfo* info,
                                                  Allocator allocator, VkShaderModule* module) {
  const Device& device = DeviceOf(handle);
  Swap swap(device.service->shaders);
  return NEXT(device, vkCreateShaderModule)(handle, swap.Of(info, 1), allocator, module);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateShaders(VkDevice handle, uint32_t count,
                                             const VkShaderCreateInfoEXT* infos,
                                             Allocator allocator, VkShaderEXT* shaders) {
  const Device& device = DeviceOf(handle);
  Swap swap(device.service->shaders);
  return NEXT(device, vkCreateShadersEXT)(handle, count, swap.Of(infos, count), allocator, shaders);
}

// `create` takes the cache and the infos to use.
template <typename Info, typename Create>
VkResult CreatePipelines(Service& service, VkPipelineCache theirs, uint32_t count,
                         const Info* infos, const Create& create) {
  Swap swap(service.shaders);
  const Info* const swapped = swap.Of(infos, count);
  const auto with = [&](VkPipelineCache cache) { return create(cache, swapped); };
  return service.pipeline_cache ? service.pipeline_cache->With(theirs, with) : with(theirs);
}

VKAPI_ATTR VkResult VKAPI_CALL CreateGraphicsPipelines(VkDevice handle, VkPipelineCache theirs,
                                                       uint32_t count,
                                                       const VkGraphicsPipelineCreateInfo* infos,
                                                       Allocator allocator, VkPipeline* pipelines) {
  const Device& device = DeviceOf(handle);
  return CreatePipelines(*device.service, theirs, count, infos, [&](auto cache, auto swapped) {
    return NEXT(device, vkCreateGraphicsPipelines)(handle, cache, count, swapped, allocator,
                                                   pipelines);
  });
}

VKAPI_ATTR VkResult VKAPI_CALL CreateComputePipelines(VkDevice handle, VkPipelineCache theirs,
                                                      uint32_t count,
                                                      const VkComputePipelineCreateInfo* infos,
                                                      Allocator allocator, VkPipeline* pipelines) {
  const Device& device = DeviceOf(handle);
  return CreatePipelines(*device.service, theirs, count, infos, [&](auto cache, auto swapped) {
    return NEXT(device, vkCreateComputePipelines)(handle, cache, count, swapped, allocator,
                                                  pipelines);
  });
}

VKAPI_ATTR VkResult VKAPI_CALL CreateRayTracingPipelines(
    VkDevice handle, VkDeferredOperationKHR deferred, VkPipelineCache theirs, uint32_t count,
    const VkRayTracingPipelineCreateInfoKHR* infos, Allocator allocator, VkPipeline* pipelines) {
  const Device& device = DeviceOf(handle);
  const auto create = [&](auto cache, auto used) {
    return NEXT(device, vkCreateRayTracingPipelinesKHR)(handle, deferred, cache, count, used,
                                                        allocator, pipelines);
  };
  // A deferred call outlives our copies and locks. It gets no cache, since `Lend` may be merging
  // into the application's at any time.
  if (deferred != VK_NULL_HANDLE) return create(VkPipelineCache{}, infos);
  return CreatePipelines(*device.service, theirs, count, infos, create);
}

VKAPI_ATTR VkResult VKAPI_CALL CreatePipelineCache(VkDevice handle,
                                                   const VkPipelineCacheCreateInfo* info,
                                                   Allocator allocator, VkPipelineCache* cache) {
  const Device& device = DeviceOf(handle);
  const VkResult result = NEXT(device, vkCreatePipelineCache)(handle, info, allocator, cache);
  if (result == VK_SUCCESS && info->initialDataSize > 0 && device.service->pipeline_cache)
    device.service->pipeline_cache->TakeIn(*cache);
  return result;
}

// The application's own saved cache stays as good as it would be without the layer.
VKAPI_ATTR VkResult VKAPI_CALL GetPipelineCacheData(VkDevice handle, VkPipelineCache theirs,
                                                    size_t* size, void* data) {
  const Device& device = DeviceOf(handle);
  const auto read = [&] {
    return NEXT(device, vkGetPipelineCacheData)(handle, theirs, size, data);
  };
  std::optional<SharedPipelineCache>& ours = device.service->pipeline_cache;
  // Filling it after its size has been asked would cut the data short.
  return ours ? ours->Lend(theirs, /*fill=*/data == nullptr, read) : read();
}

template <typename Function>
PFN_vkVoidFunction Untyped(Function function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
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
  std::unique_ptr<Service> service = settings ? std::make_unique<Service>(*settings) : nullptr;
  if (service != nullptr && !UsesPipelineBinaries(info))
    service->pipeline_cache.emplace(device, next, properties, service->client, service->settings);
  HandleMap<Device>::All().Add(device,
                               std::make_unique<Device>(Device{device, next, std::move(service)}));
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetDeviceProcAddr(VkDevice device, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetDeviceProcAddr") return Untyped(GetDeviceProcAddr);
  if (wanted == "vkDestroyDevice") return Untyped(DestroyDevice);
  const Device& state = DeviceOf(device);
  const PFN_vkVoidFunction next = state.find_next(device, name);
  if (next == nullptr || state.service == nullptr) return next;
  const std::pair<std::string_view, PFN_vkVoidFunction> hooks[] = {
      {"vkCreateComputePipelines", Untyped(CreateComputePipelines)},
      {"vkCreateGraphicsPipelines", Untyped(CreateGraphicsPipelines)},
      {"vkCreatePipelineCache", Untyped(CreatePipelineCache)},
      {"vkCreateRayTracingPipelinesKHR", Untyped(CreateRayTracingPipelines)},
      {"vkCreateShaderModule", Untyped(CreateShaderModule)},
      {"vkCreateShadersEXT", Untyped(CreateShaders)},
      {"vkGetPipelineCacheData", Untyped(GetPipelineCacheData)}};
  const auto* hook = std::ranges::find(hooks, wanted, [](const auto& each) { return each.first; });
  return hook == std::end(hooks) ? next : hook->second;
}

}  // namespace shadercache::layer

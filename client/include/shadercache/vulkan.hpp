// The Vulkan side of sharing a VkPipelineCache. It calls Vulkan only through the pointers that it
// is given, so it suits any way of loading.
#ifndef SHADERCACHE_VULKAN_HPP
#define SHADERCACHE_VULKAN_HPP

#include <cstring>
#include <string>

#include <vulkan/vulkan_core.h>

#include "shadercache/shadercache.hpp"

namespace shc {

/// The texts must outlive it.
inline shc_driver_cache_desc DriverCacheOf(const VkPhysicalDeviceProperties& device,
                                           const char* application, const char* slot) {
  auto desc = Sized<shc_driver_cache_desc>();
  desc.application = application;
  desc.slot = slot;
  desc.vendor_id = device.vendorID;
  desc.device_id = device.deviceID;
  desc.driver_version = device.driverVersion;
  std::memcpy(desc.pipeline_cache_uuid, device.pipelineCacheUUID, VK_UUID_SIZE);
  return desc;
}

/// One device's functions for pipeline caches.
class PipelineCaches {
 public:
  PipelineCaches(VkDevice device, PFN_vkGetDeviceProcAddr find) : device_(device) {
    const auto load = [&](auto& function, const char* name) {
      function = reinterpret_cast<std::decay_t<decltype(function)>>(find(device, name));
    };
    load(create_, "vkCreatePipelineCache");
    load(destroy_, "vkDestroyPipelineCache");
    load(merge_, "vkMergePipelineCaches");
    load(get_data_, "vkGetPipelineCacheData");
  }

  /// Null on failure. `data` may be empty.
  VkPipelineCache Create(std::string_view data) const {
    VkPipelineCacheCreateInfo info{};
    info.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO;
    info.initialDataSize = data.size();
    info.pInitialData = data.data();
    VkPipelineCache cache = VK_NULL_HANDLE;
    return create_(device_, &info, nullptr, &cache) == VK_SUCCESS ? cache : VK_NULL_HANDLE;
  }

  void Destroy(VkPipelineCache cache) const { destroy_(device_, cache, nullptr); }

  /// No other thread may be using `into`.
  bool Merge(VkPipelineCache into, VkPipelineCache from) const {
    return merge_(device_, into, 1, &from) == VK_SUCCESS;
  }

  /// The data of a cache of `theirs` with `ours` added, for `Client::PublishDriverCache`. Empty on
  /// failure. Other threads may go on making pipelines with `ours`.
  std::string MergedData(std::string_view theirs, VkPipelineCache ours) const {
    VkPipelineCache both = Create(theirs);
    size_t size = 0;
    std::string data;
    if (both != VK_NULL_HANDLE && Merge(both, ours) &&
        get_data_(device_, both, &size, nullptr) == VK_SUCCESS) {
      data.resize(size);
      data.resize(get_data_(device_, both, &size, data.data()) == VK_SUCCESS ? size : 0);
    }
    Destroy(both);
    return data;
  }

 private:
  VkDevice device_;
  PFN_vkCreatePipelineCache create_ = nullptr;
  PFN_vkDestroyPipelineCache destroy_ = nullptr;
  PFN_vkMergePipelineCaches merge_ = nullptr;
  PFN_vkGetPipelineCacheData get_data_ = nullptr;
};

}  // namespace shc

#endif

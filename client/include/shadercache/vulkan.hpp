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
inline shc_vulkan_cache_desc VulkanCacheOf(const VkPhysicalDeviceProperties& device,
                                           const char* application, const char* slot) {
  auto desc = Sized<shc_vulkan_cache_desc>();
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

  /// Adds the data of another cache. No other thread may be using `into`.
  bool Add(VkPipelineCache into, std::string_view data) const {
    VkPipelineCache copy = data.empty() ? VK_NULL_HANDLE : Create(data);
    const bool merged = copy != VK_NULL_HANDLE && merge_(device_, into, 1, &copy) == VK_SUCCESS;
    Destroy(copy);
    return merged;
  }

  /// Likewise. It adds a copy of `from`, since AMD's driver in Mesa 22 empties the source of a
  /// merge.
  bool Merge(VkPipelineCache into, VkPipelineCache from) const { return Add(into, DataOf(from)); }

  /// The data of a cache of `theirs` with `ours` added, for `Client::PublishVulkanCache`. Empty on
  /// failure. Other threads may go on making pipelines with `ours`.
  std::string MergedData(std::string_view theirs, VkPipelineCache ours) const {
    VkPipelineCache both = Create(theirs);
    std::string data = both != VK_NULL_HANDLE && Merge(both, ours) ? DataOf(both) : std::string();
    Destroy(both);
    return data;
  }

 private:
  // A cache that grows meanwhile gives VK_INCOMPLETE, and data that is valid all the same.
  std::string DataOf(VkPipelineCache cache) const {
    size_t size = 0;
    std::string data(get_data_(device_, cache, &size, nullptr) == VK_SUCCESS ? size : 0, '\0');
    if (!data.empty())
      data.resize(get_data_(device_, cache, &size, data.data()) >= VK_SUCCESS ? size : 0);
    return data;
  }
  VkDevice device_;
  PFN_vkCreatePipelineCache create_ = nullptr;
  PFN_vkDestroyPipelineCache destroy_ = nullptr;
  PFN_vkMergePipelineCaches merge_ = nullptr;
  PFN_vkGetPipelineCacheData get_data_ = nullptr;
};

}  // namespace shc

#endif

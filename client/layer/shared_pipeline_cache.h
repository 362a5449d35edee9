#pragma once

#include <mutex>
#include <set>

#include "client/layer/fetched_caches.h"
#include "shadercache/vulkan.hpp"

namespace shadercache::layer {

/// Seeds a device's pipeline caches with what was fetched, and publishes what they gain. Vulkan
/// lets nothing else use a cache that is being merged into, so once a cache is in use it is only
/// ever merged from. Thread-safe.
class SharedPipelineCache {
 public:
  /// `fetched`, `client` and `settings` must outlive it.
  SharedPipelineCache(VkDevice device, PFN_vkGetDeviceProcAddr next,
                      const VkPhysicalDeviceProperties& properties, bool has_allocator,
                      FetchedCaches& fetched, const shc::Client& client, const Settings& settings);

  /// The cache for pipelines that the game makes without one. Null if that would gain nothing. The
  /// first call waits for the fetch.
  VkPipelineCache Own();

  bool is_published() const { return settings_.publish; }

  /// Called just after the game makes a cache, and just before it destroys one.
  void Adopt(VkPipelineCache theirs, bool has_allocator);
  void Release(VkPipelineCache theirs);
  /// The lock must be held while the game merges into one of its caches.
  std::unique_lock<std::mutex> LockForMerge() { return std::unique_lock(mutex_); }

  /// For the layer's own thread. It does nothing if the driver could then call an allocator of the
  /// game's, which Vulkan allows only within the game's own calls.
  void PublishInBackground();

  /// Publishes for the last time and destroys its caches, which must be done before the device is.
  /// The layer's thread must have ended. Returns a summary, such as "nothing new".
  std::string Close(uint32_t timeout_ms);

 private:
  void Seed();
  size_t SizeOf(VkPipelineCache cache) const;
  // Needs the mutex.
  void Gather(VkPipelineCache from);
  void PublishIfGrown(uint32_t timeout_ms, std::unique_lock<std::mutex> lock);

  VkDevice device_;
  const PFN_vkGetPipelineCacheData get_data_;
  const shc::PipelineCaches functions_;
  FetchedCaches& fetched_;
  const shc::Client& client_;
  const Settings& settings_;
  const shc_vulkan_cache_desc name_;

  // Seeding sets these two.
  std::once_flag seeded_;
  std::vector<library::Result> parts_;
  size_t fetched_bytes_ = 0;
  std::once_flag made_own_;

  std::mutex mutex_;
  VkPipelineCache own_ = VK_NULL_HANDLE;
  std::set<VkPipelineCache> adopted_;
  // What is to be published. No pipeline is made with it.
  VkPipelineCache gathered_ = VK_NULL_HANDLE;
  uint64_t bytes_seeded_ = 0;
  size_t size_at_daemon_ = 0;
  bool has_allocator_;
  bool publishes_ = settings_.publish;
  std::string summary_ = settings_.publish ? "nothing new" : "publishing is off";
};

}  // namespace shadercache::layer

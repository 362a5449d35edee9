#pragma once

#include <future>
#include <mutex>
#include <set>
#include <thread>

#include "client/layer/settings.h"
#include "shadercache/vulkan.hpp"

namespace shadercache::layer {

/// Seeds a device's pipeline caches from the daemon's, and publishes what they gain. Vulkan lets
/// nothing else use a cache that is being merged into, so once a cache is in use it is only ever
/// merged from. Thread-safe.
class SharedPipelineCache {
 public:
  /// Starts fetching. `client` and `settings` must outlive it.
  SharedPipelineCache(VkDevice device, PFN_vkGetDeviceProcAddr next,
                      const VkPhysicalDeviceProperties& properties, const shc::Client& client,
                      const Settings& settings);

  /// The cache for pipelines that the application makes without one. Waits for the fetch, and may
  /// return null.
  VkPipelineCache Own() const { return std::shared_future(own_).get(); }

  /// Called just after the application makes a cache, and just before it destroys one.
  void Adopt(VkPipelineCache theirs);
  void Release(VkPipelineCache theirs);
  /// The lock must be held while the application merges into one of its caches.
  std::unique_lock<std::mutex> LockForMerge() { return std::unique_lock(mutex_); }

  /// Publishes for the last time and destroys its caches, which must be done before the device is.
  /// Returns a summary: "pipeline cache: fetched 1024 bytes, nothing new".
  std::string Close(uint32_t timeout_ms);

 private:
  VkPipelineCache Seed();
  void FetchThenPublish(const std::stop_token& stop);
  size_t SizeOf(VkPipelineCache cache) const;
  // Needs the mutex.
  void Gather(VkPipelineCache from);
  size_t GatherAll();
  void PublishIfGrown(uint32_t timeout_ms);

  VkDevice device_;
  const PFN_vkGetPipelineCacheData get_data_;
  const shc::PipelineCaches functions_;
  const shc::Client& client_;
  const Settings& settings_;
  const shc_vulkan_cache_desc name_;

  std::mutex mutex_;
  std::set<VkPipelineCache> adopted_;
  // What is to be published. No pipeline is made with it.
  VkPipelineCache gathered_ = VK_NULL_HANDLE;

  // Set before `own_` is.
  size_t fetched_bytes_ = 0;
  // Used only by `thread_`, and by `Close` after that has ended.
  size_t size_at_daemon_ = 0;
  std::string fetch_summary_;
  std::string publish_summary_ = settings_.publish ? "nothing new" : "publishing is off";
  bool publishes_ = settings_.publish;

  std::promise<VkPipelineCache> seeded_;
  const std::shared_future<VkPipelineCache> own_ = seeded_.get_future();
  std::jthread thread_;
};

}  // namespace shadercache::layer

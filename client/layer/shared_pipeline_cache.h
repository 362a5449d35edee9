#pragma once

#include <future>
#include <shared_mutex>
#include <thread>

#include "client/layer/settings.h"
#include "shadercache/vulkan.hpp"

namespace shadercache::layer {

/// The one VkPipelineCache that all of a device's pipelines are made with. It starts from the
/// daemon's, takes in what the application had saved, and is published now and then. Thread-safe.
class SharedPipelineCache {
 public:
  /// Starts fetching. `client` and `settings` must outlive it.
  SharedPipelineCache(VkDevice device, PFN_vkGetDeviceProcAddr next,
                      const VkPhysicalDeviceProperties& properties, const shc::Client& client,
                      const Settings& settings);

  /// Calls `create` with the cache, once that has been fetched; with `theirs` if there is none.
  template <typename Create>
  VkResult With(VkPipelineCache theirs, const Create& create) {
    VkPipelineCache ours = Await();
    const std::shared_lock lock(merging_);
    return create(ours == VK_NULL_HANDLE ? theirs : ours);
  }

  /// For a cache of the application's, which no other thread has yet.
  void TakeIn(VkPipelineCache theirs);
  /// Calls `read` on a cache of the application's. With `fill`, that first gains all of this one.
  template <typename Read>
  VkResult Lend(VkPipelineCache theirs, bool fill, const Read& read) {
    return With(VK_NULL_HANDLE, [&](VkPipelineCache ours) {
      const std::lock_guard lock(lending_);
      if (fill && ours != VK_NULL_HANDLE) functions_.Merge(theirs, ours);
      return read();
    });
  }

  /// Publishes for the last time and destroys the cache, which must be done before the device is.
  /// Returns a summary: "pipeline cache: fetched 1024 bytes, nothing new".
  std::string Close();

 private:
  VkPipelineCache Await() const { return std::shared_future(cache_).get(); }
  VkPipelineCache Seed();
  void Tend(const std::stop_token& stop);
  size_t Size();
  void PublishIfGrown(uint32_t timeout_ms);

  VkDevice device_;
  const PFN_vkGetPipelineCacheData get_data_;
  const shc::PipelineCaches functions_;
  const shc::Client& client_;
  const Settings& settings_;
  const shc_driver_cache_desc name_;
  // Vulkan lets nothing else use a cache that is being merged into.
  std::shared_mutex merging_;
  std::mutex lending_;

  // For the tending thread, and then for `Close`.
  size_t size_at_daemon_ = 0;
  std::string how_fetched_;
  std::string how_published_ = "nothing new";
  bool publishes_ = settings_.publish;

  std::promise<VkPipelineCache> seeded_;
  const std::shared_future<VkPipelineCache> cache_ = seeded_.get_future();
  std::jthread tender_;
};

}  // namespace shadercache::layer

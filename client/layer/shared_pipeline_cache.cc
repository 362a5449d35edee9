#include "client/layer/shared_pipeline_cache.h"

#include <condition_variable>

namespace shadercache::layer {
namespace {

constexpr uint32_t kFetchTimeoutMs = 2000;
// Many games end without destroying their device.
constexpr std::chrono::seconds kPublishInterval(30);

}  // namespace

SharedPipelineCache::SharedPipelineCache(VkDevice device, PFN_vkGetDeviceProcAddr next,
                                         const VkPhysicalDeviceProperties& properties,
                                         const shc::Client& client, const Settings& settings)
    : device_(device),
      get_data_(
          reinterpret_cast<PFN_vkGetPipelineCacheData>(next(device, "vkGetPipelineCacheData"))),
      functions_(device, next),
      client_(client),
      settings_(settings),
      name_(shc::DriverCacheOf(properties, settings.application.c_str(), settings.slot.c_str())),
      tender_([this](const std::stop_token& stop) { Tend(stop); }) {}

VkPipelineCache SharedPipelineCache::Seed() {
  const shc::Result fetched = client_.FetchDriverCache(name_, kFetchTimeoutMs);
  VkPipelineCache cache = functions_.Create(shc::Bytes(fetched));
  if (fetched->status != SHC_OK || cache == VK_NULL_HANDLE) {
    how_fetched_ = std::string("none fetched (") + fetched->message + ")";
    return cache != VK_NULL_HANDLE ? cache : functions_.Create("");
  }
  how_fetched_ = "fetched " + std::to_string(fetched->size) + " bytes";
  get_data_(device_, cache, &size_at_daemon_, nullptr);
  return cache;
}

void SharedPipelineCache::Tend(const std::stop_token& stop) {
  seeded_.set_value(Seed());
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  const auto is_over = [&] { return stop.stop_requested(); };
  while (publishes_ && !stopped.wait_for(lock, stop, kPublishInterval, is_over))
    PublishIfGrown(settings_.exit_wait_ms);
}

size_t SharedPipelineCache::Size() {
  size_t size = 0;
  With(VK_NULL_HANDLE, [&](VkPipelineCache ours) {
    return ours == VK_NULL_HANDLE ? VK_SUCCESS : get_data_(device_, ours, &size, nullptr);
  });
  return size;
}

void SharedPipelineCache::PublishIfGrown(uint32_t timeout_ms) {
  const size_t size = Size();
  if (size <= size_at_daemon_) return;
  if (!publishes_) {
    how_published_ = "new pipelines not published";
    return;
  }
  const auto merge = [&](std::string_view theirs) {
    const std::shared_lock lock(merging_);
    return functions_.MergedData(theirs, Await());
  };
  const shc_status status = client_.PublishDriverCache(name_, timeout_ms, merge);
  if (status == SHC_OK) {
    size_at_daemon_ = size;
    how_published_ = "published " + std::to_string(size) + " bytes";
    return;
  }
  how_published_ = "publishing failed";
  publishes_ = status != SHC_REFUSED;
  Say(std::string("cannot publish the pipeline cache: ") + shc_last_error());
}

void SharedPipelineCache::TakeIn(VkPipelineCache theirs) {
  VkPipelineCache ours = Await();
  const std::lock_guard lock(merging_);
  if (ours != VK_NULL_HANDLE) functions_.Merge(ours, theirs);
}

std::string SharedPipelineCache::Close() {
  tender_ = {};
  PublishIfGrown(settings_.exit_wait_ms);
  functions_.Destroy(Await());
  return "pipeline cache: " + how_fetched_ + ", " + how_published_;
}

}  // namespace shadercache::layer

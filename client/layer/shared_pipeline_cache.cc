#include "client/layer/shared_pipeline_cache.h"

#include <condition_variable>

namespace shadercache::layer {
namespace {

constexpr uint32_t kFetchTimeoutMs = 2000;
// Many games end without destroying their device.
constexpr std::chrono::seconds kPublishInterval(30);
// A limit on all of a game's caches together, since some games make one for every pipeline.
constexpr size_t kMaxBytesSeeded = size_t{512} << 20;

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
      name_(shc::VulkanCacheOf(properties, settings.application.c_str(), settings.slot.c_str())),
      thread_([this](const std::stop_token& stop) { FetchThenPublish(stop); }) {}

VkPipelineCache SharedPipelineCache::Seed() {
  const shc::Result fetched = client_.FetchVulkanCache(name_, kFetchTimeoutMs);
  VkPipelineCache cache = functions_.Create(shc::Bytes(fetched));
  if (fetched->status != SHC_OK || cache == VK_NULL_HANDLE) {
    fetch_summary_ = std::string("none fetched (") + fetched->message + ")";
    return cache != VK_NULL_HANDLE ? cache : functions_.Create("");
  }
  fetch_summary_ = "fetched " + std::to_string(fetched->size) + " bytes";
  fetched_bytes_ = fetched->size;
  size_at_daemon_ = SizeOf(cache);
  return cache;
}

void SharedPipelineCache::FetchThenPublish(const std::stop_token& stop) {
  seeded_.set_value(Seed());
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  const auto is_over = [&] { return stop.stop_requested(); };
  while (publishes_ && !stopped.wait_for(lock, stop, kPublishInterval, is_over))
    PublishIfGrown(settings_.exit_wait_ms);
}

size_t SharedPipelineCache::SizeOf(VkPipelineCache cache) const {
  size_t size = 0;
  if (cache != VK_NULL_HANDLE) get_data_(device_, cache, &size, nullptr);
  return size;
}

void SharedPipelineCache::Adopt(VkPipelineCache theirs) {
  VkPipelineCache own = Own();
  std::unique_lock lock(mutex_);
  const bool seeds =
      fetched_bytes_ > 0 && (adopted_.size() + 1) * fetched_bytes_ <= kMaxBytesSeeded;
  lock.unlock();
  if (seeds) functions_.Merge(theirs, own);
  lock.lock();
  adopted_.insert(theirs);
}

void SharedPipelineCache::Release(VkPipelineCache theirs) {
  const std::lock_guard lock(mutex_);
  if (adopted_.erase(theirs) > 0 && settings_.publish) Gather(theirs);
}

void SharedPipelineCache::Gather(VkPipelineCache from) {
  if (gathered_ == VK_NULL_HANDLE) gathered_ = functions_.Create("");
  if (gathered_ != VK_NULL_HANDLE && from != VK_NULL_HANDLE) functions_.Merge(gathered_, from);
}

size_t SharedPipelineCache::GatherAll() {
  const std::lock_guard lock(mutex_);
  Gather(Own());
  for (VkPipelineCache theirs : adopted_) Gather(theirs);
  return SizeOf(gathered_);
}

void SharedPipelineCache::PublishIfGrown(uint32_t timeout_ms) {
  const size_t size = GatherAll();
  if (size <= size_at_daemon_) return;
  const auto merge = [&](std::string_view theirs) {
    const std::lock_guard lock(mutex_);
    return functions_.MergedData(theirs, gathered_);
  };
  const shc_status status = client_.PublishVulkanCache(name_, timeout_ms, merge);
  if (status == SHC_OK) {
    size_at_daemon_ = size;
    publish_summary_ = "published " + std::to_string(size) + " bytes";
    return;
  }
  publish_summary_ = "publishing failed";
  publishes_ = status != SHC_UNSUPPORTED;
  PrintMessage(std::string("cannot publish the pipeline cache: ") + shc_last_error());
}

std::string SharedPipelineCache::Close(uint32_t timeout_ms) {
  thread_ = {};
  if (publishes_) PublishIfGrown(timeout_ms);
  functions_.Destroy(gathered_);
  functions_.Destroy(Own());
  return "pipeline cache: " + fetch_summary_ + ", " + publish_summary_;
}

}  // namespace shadercache::layer

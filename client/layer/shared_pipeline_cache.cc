#include "client/layer/shared_pipeline_cache.h"

#include <algorithm>

namespace shadercache::layer {
namespace {

// Seeding takes time and memory, and some games make a cache for every pipeline. So it ends after
// this many bytes, but not before that many caches.
constexpr uint64_t kMaxBytesSeeded = uint64_t{512} << 20;
constexpr uint64_t kFewestCachesSeeded = 2;

std::string_view BytesOf(const library::Result& part) {
  return {static_cast<const char*>(part.data), part.size};
}

}  // namespace

SharedPipelineCache::SharedPipelineCache(VkDevice device, PFN_vkGetDeviceProcAddr next,
                                         const VkPhysicalDeviceProperties& properties,
                                         bool has_allocator, FetchedCaches& fetched,
                                         const shc::Client& client, const Settings& settings)
    : device_(device),
      get_data_(
          reinterpret_cast<PFN_vkGetPipelineCacheData>(next(device, "vkGetPipelineCacheData"))),
      functions_(device, next),
      fetched_(fetched),
      client_(client),
      settings_(settings),
      name_(shc::VulkanCacheOf(properties, settings.application.c_str(), settings.slot.c_str())),
      has_allocator_(has_allocator) {}

void SharedPipelineCache::Seed() {
  std::call_once(seeded_, [this] {
    parts_ = fetched_.Take();
    for (const library::Result& part : parts_) fetched_bytes_ += part.size;
  });
}

VkPipelineCache SharedPipelineCache::Own() {
  std::call_once(made_own_, [this] {
    Seed();
    if (parts_.empty() && !settings_.publish) return;
    VkPipelineCache cache = functions_.Create("");
    for (const library::Result& part : parts_) {
      if (cache != VK_NULL_HANDLE) functions_.Add(cache, BytesOf(part));
    }
    const size_t size = settings_.publish && !parts_.empty() ? SizeOf(cache) : 0;
    const std::lock_guard lock(mutex_);
    own_ = cache;
    size_at_daemon_ = size;
  });
  return own_;
}

size_t SharedPipelineCache::SizeOf(VkPipelineCache cache) const {
  size_t size = 0;
  if (cache != VK_NULL_HANDLE) get_data_(device_, cache, &size, nullptr);
  return size;
}

void SharedPipelineCache::Adopt(VkPipelineCache theirs, bool has_allocator) {
  // Publishing needs to know how large a cache is that has gained nothing.
  settings_.publish ? static_cast<void>(Own()) : Seed();
  std::unique_lock lock(mutex_);
  bytes_seeded_ += fetched_bytes_;
  const bool seeds =
      bytes_seeded_ <= std::max(kMaxBytesSeeded, kFewestCachesSeeded * fetched_bytes_);
  lock.unlock();
  for (const library::Result& part : parts_) {
    if (seeds) functions_.Add(theirs, BytesOf(part));
  }
  lock.lock();
  has_allocator_ = has_allocator_ || has_allocator;
  if (settings_.publish) adopted_.insert(theirs);
}

void SharedPipelineCache::Release(VkPipelineCache theirs) {
  const std::lock_guard lock(mutex_);
  if (adopted_.erase(theirs) > 0) Gather(theirs);
}

void SharedPipelineCache::Gather(VkPipelineCache from) {
  if (from == VK_NULL_HANDLE) return;
  if (gathered_ == VK_NULL_HANDLE) gathered_ = functions_.Create("");
  if (gathered_ != VK_NULL_HANDLE) functions_.Merge(gathered_, from);
}

void SharedPipelineCache::PublishInBackground() {
  if (std::unique_lock lock(mutex_); !has_allocator_)
    PublishIfGrown(settings_.exit_wait_ms, std::move(lock));
}

void SharedPipelineCache::PublishIfGrown(uint32_t timeout_ms, std::unique_lock<std::mutex> lock) {
  if (!publishes_) return;
  Gather(own_);
  for (VkPipelineCache theirs : adopted_) Gather(theirs);
  const size_t size = SizeOf(gathered_);
  if (size <= size_at_daemon_) return;
  lock.unlock();
  const auto merge = [&](std::string_view theirs) {
    const std::lock_guard merging(mutex_);
    return functions_.MergedData(theirs, gathered_);
  };
  const shc_status status = client_.PublishVulkanCache(name_, timeout_ms, merge);
  lock.lock();
  if (status == SHC_OK) {
    size_at_daemon_ = size;
    summary_ = "published " + std::to_string(size) + " bytes";
    return;
  }
  summary_ = "publishing failed";
  publishes_ = status != SHC_UNSUPPORTED;
  PrintMessage(std::string("cannot publish the pipeline cache: ") + shc_last_error());
}

std::string SharedPipelineCache::Close(uint32_t timeout_ms) {
  PublishIfGrown(timeout_ms, std::unique_lock(mutex_));
  functions_.Destroy(gathered_);
  functions_.Destroy(own_);
  return summary_;
}

}  // namespace shadercache::layer

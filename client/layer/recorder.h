#pragma once

#include <functional>
#include <map>

#include <absl/container/flat_hash_set.h>

#include "client/layer/ignored_state.h"
#include "client/layer/object_table.h"

namespace shadercache::layer {

/// Collects each pipeline that the game makes on a device, once. It runs on the game's threads, and
/// so leaves all slow work to the uploader. Thread-safe.
class Recorder {
 public:
  using Counts = std::map<std::string, uint64_t>;

  /// `on_news` is called when there is something to take again.
  Recorder(bool blends_coherently, std::function<void()> on_news)
      : on_news_(std::move(on_news)), objects_(blends_coherently) {}

  ObjectTable& objects() { return objects_; }

  /// Called after the driver, with what that returned.
  template <typename Info>
  void AddPipelines(std::span<const Info> infos, const VkPipeline* handles, VkResult result) {
    const bool is_deferred = result == VK_OPERATION_DEFERRED_KHR;
    for (const Info& info : infos) {
      const uint64_t handle = is_deferred ? 0 : vulkan::BitsOf(*handles++);
      // A game that was told that compiling is required still wants the pipeline.
      if (handle == 0 && result < VK_SUCCESS) continue;
      SharedObject pipeline = objects_.Describe(info);
      if (handle != 0 && (PipelineFlagsOf(info) & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) != 0)
        objects_.Add(vulkan::HandleType::kPipeline, handle, pipeline);
      // One that was only tried by its identifiers comes again with its code.
      if (pipeline->problem.empty() || handle != 0 || is_deferred) Add(std::move(pipeline));
    }
  }

  void CountUnrecorded(const std::string& cause, uint64_t count);

  /// The pipelines that are new since the last call, in the order of their first use.
  std::vector<SharedObject> Take();
  Counts unrecorded() const;

 private:
  void Add(SharedObject pipeline);

  const std::function<void()> on_news_;
  ObjectTable objects_;
  mutable Mutex mutex_;
  absl::flat_hash_set<uint64_t> seen_ ABSL_GUARDED_BY(mutex_);
  std::vector<SharedObject> waiting_ ABSL_GUARDED_BY(mutex_);
  Counts unrecorded_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache::layer

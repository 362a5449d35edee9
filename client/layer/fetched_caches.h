#pragma once

#include "base/mutex.h"
#include "client/layer/settings.h"
#include "client/library/client.h"
#include "shadercache/v1/driver_caches.pb.h"

namespace shadercache::layer {

/// The pipeline cache data that the daemon has for one device: the parts that its farm has built,
/// and what clients have published. One thread fetches while the game's wait. It calls no Vulkan
/// function.
class FetchedCaches {
 public:
  /// The arguments must outlive it.
  FetchedCaches(const library::Client& client, const Settings& settings)
      : client_(client), settings_(settings) {}

  /// Goes on after the game has stopped waiting, so that the next run has all parts at hand.
  /// `between_parts` gets a turn after each.
  void Fetch(const v1::VulkanDriver& driver, const std::stop_token& stop,
             const std::function<void()>& between_parts);
  /// Returns when the fetch has ended, or at the deadline.
  void Await(Deadline deadline) const;

  /// Waits for the list.
  bool HasParts() const;
  /// What has arrived, once that is all or the wait is over.
  std::vector<library::Result> Take();
  /// "fetched 1024 bytes".
  std::string Summary() const;

 private:
  void Add(library::Result data);

  const library::Client& client_;
  const Settings& settings_;
  mutable Mutex mutex_;
  mutable CondVar changed_;
  std::optional<bool> has_parts_ ABSL_GUARDED_BY(mutex_);
  std::vector<library::Result> data_ ABSL_GUARDED_BY(mutex_);
  uint64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t downloaded_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_done_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_taken_ ABSL_GUARDED_BY(mutex_) = false;
  std::string trouble_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache::layer

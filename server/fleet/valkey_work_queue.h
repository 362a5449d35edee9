#pragma once

#include "server/farm/work_queue.h"
#include "server/fleet/work_consumer.h"

namespace shadercache {

/// Posts a job's shaders to streams in Valkey, and hears when each has been dealt with. It also has
/// this daemon take its share of every daemon's shaders.
class ValkeyWorkQueue final : public WorkQueue {
 public:
  /// `fleet` must have Valkey. `window` is as for `WorkConsumer`.
  ValkeyWorkQueue(const Toolset& tools, Fleet& fleet, Dispatcher& dispatcher, size_t window);

  bool is_open() const override { return fleet_.shares_work(); }
  void Post(const v1::JobSpec& spec, const v1::Item& item,
            const std::shared_ptr<Listener>& listener) override;
  void Stop() override;

 private:
  struct Posted {
    std::weak_ptr<Listener> listener;
    // Of the connection to Valkey.
    uint64_t generation;
    // Empty until it is in the stream.
    std::string stream;
    std::string id;
  };

  absl::Status Send(const internal::WorkItem& work);
  void HandBack(uint64_t number, bool is_set_aside);
  absl::Status CollectReturns(const Posted& oldest);
  void Poll();

  const Toolset& tools_;
  Fleet& fleet_;
  Valkey& valkey_;
  WorkConsumer consumer_;

  Mutex mutex_;
  std::map<uint64_t, Posted> posted_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;
  PeriodicTask poller_;
};

}  // namespace shadercache

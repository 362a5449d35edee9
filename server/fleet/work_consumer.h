#pragma once

#include "server/compile/dispatcher.h"
#include "server/fleet/fleet.h"

namespace shadercache {

/// Takes from Valkey's streams the shaders that this daemon can compile: its own, other daemons',
/// and those that a daemon had when it died. One is returned only when its result is in the bucket.
class WorkConsumer {
 public:
  /// It takes at most `window` at a time for each project. `fleet` must have Valkey.
  WorkConsumer(const Toolset& tools, Fleet& fleet, Dispatcher& dispatcher, size_t window);

  /// What it has taken is left for others to claim.
  void Stop() { poller_.Stop(); }

 private:
  class Sink;
  struct Taken {
    std::string stream;
    std::string id;
    internal::WorkItem work;
  };

  void Poll();
  void PollStream(const std::string& stream, bool sends_heartbeat);
  bool ClaimFromDead(const std::string& stream);
  void Take(const std::string& stream, const Valkey::Reply& message, bool is_set_aside);
  void Finish(uint32_t ticket, const ResolvedEntry& found);
  void Return(const Taken& taken, bool is_set_aside);
  Valkey::Reply Ask(const std::vector<std::string>& command) {
    return fleet_.valkey()->Run(command).value_or(Valkey::Reply());
  }

  const Toolset& tools_;
  Fleet& fleet_;
  Dispatcher& dispatcher_;
  const size_t window_;
  const std::shared_ptr<Sink> sink_;
  // For the poller's thread alone.
  std::vector<std::string> list_streams_command_ = {"SUNION"};
  std::chrono::steady_clock::time_point last_heartbeat_;
  uint32_t last_ticket_ = 0;

  Mutex mutex_;
  std::map<uint32_t, Taken> taken_ ABSL_GUARDED_BY(mutex_);
  PeriodicTask poller_;
};

}  // namespace shadercache

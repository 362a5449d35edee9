#pragma once

#include <map>

#include "base/periodic_task.h"
#include "server/cache/dispatcher.h"
#include "server/fleet/fleet.h"

namespace shadercache {

/// The other side of the farm's queue: takes the errands that this daemon can do, its own too, and
/// those of daemons that have died. One is returned only when its result is in the shared tier.
class ErrandRunner {
 public:
  /// It has at most `window` in hand for each project. `fleet` must have Valkey.
  ErrandRunner(const Toolset& tools, Dispatcher& dispatcher, Fleet& fleet, size_t window);
  /// What is in hand is left for others to claim.
  void Stop() { loop_.Stop(); }

 private:
  class Hand;

  struct Taken {
    std::string stream;
    std::string id;
    internal::WorkItem errand;
  };

  void Tend();
  void TendStream(const std::string& stream, bool is_heartbeat);
  // Returns whether there were any.
  bool Reclaim(const std::string& stream);
  void Take(const std::string& stream, const Valkey::Reply& message, bool is_set_aside);
  void Finish(uint32_t ticket, const Answer& answer);
  void Return(const Taken& taken, bool is_set_aside);

  const Toolset& tools_;
  Dispatcher& dispatcher_;
  Fleet& fleet_;
  const size_t window_;
  const std::shared_ptr<Hand> hand_;
  std::vector<std::string> list_streams_ = {"SUNION"};
  std::chrono::steady_clock::time_point last_heartbeat_;

  std::mutex mutex_;
  std::map<uint32_t, Taken> taken_;
  uint32_t last_ticket_ = 0;
  PeriodicTask loop_;
};

}  // namespace shadercache

#pragma once

#include <map>

#include "base/periodic_task.h"
#include "server/fleet/fleet.h"

namespace shadercache {

/// The owner's side of the farm's queue: it posts a job's shaders for any daemon to take, and hears
/// when each has been dealt with. A result comes through the shared tier, never through here. So an
/// errand that is lost just comes back, and its owner compiles it. Thread-safe.
class ErrandBoard {
 public:
  class Poster {
   public:
    virtual ~Poster() = default;
    /// From any thread. `is_set_aside` if daemons kept dying with it in hand.
    virtual void TakeBack(uint32_t ticket, bool is_set_aside) = 0;
  };

  /// `fleet` must have Valkey.
  ErrandBoard(const Toolset& tools, Fleet& fleet);
  void Stop() { loop_.Stop(); }

  bool is_open() const { return fleet_.coordinates(); }
  /// It comes back once, if `poster` lives so long. Otherwise it is taken off the board.
  void Post(const v1::JobSpec& spec, const v1::Item& item, const std::weak_ptr<Poster>& poster,
            uint32_t ticket);

 private:
  struct Posted {
    std::weak_ptr<Poster> poster;
    uint32_t ticket;
    uint64_t generation;
    // Empty until it is in the stream.
    std::string stream;
    std::string id;
  };

  absl::Status Send(const internal::WorkItem& errand);
  void HandBack(uint64_t number, bool is_set_aside);
  absl::Status Collect(const Posted& oldest);
  void Tend();

  const Toolset& tools_;
  Fleet& fleet_;
  std::mutex mutex_;
  std::map<uint64_t, Posted> posted_;
  uint64_t last_number_ = 0;
  PeriodicTask loop_;
};

}  // namespace shadercache

#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

namespace shadercache {

/// Says how many background checks may run beside the work that callers wait for.
class BackgroundPolicy {
 public:
  using Clock = std::chrono::steady_clock;

  /// Longer than the gaps between the batches of one client.
  static constexpr std::chrono::milliseconds kIdleThreshold{100};
  /// After this long without an idle moment, checks run beside other work.
  static constexpr std::chrono::seconds kLongestWait{30};

  explicit BackgroundPolicy(size_t workers) : workers_(workers) {}

  /// For a backlog that is not empty. `busy` counts the other jobs that wait or run, and
  /// `quiet_for` is the time since one last ended.
  size_t Allowed(size_t busy, Clock::duration quiet_for, Clock::time_point now) {
    if (busy == 0 && quiet_for >= kIdleThreshold) {
      Reset();
      return workers_;
    }
    held_back_since_ = std::min(held_back_since_, now);
    if (now - held_back_since_ < kLongestWait) return 0;
    return workers_ - std::min(busy, workers_ - 1);
  }

  /// Call it when the backlog is empty.
  void Reset() { held_back_since_ = Clock::time_point::max(); }

 private:
  const size_t workers_;
  Clock::time_point held_back_since_ = Clock::time_point::max();
};

}  // namespace shadercache

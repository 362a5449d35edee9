#pragma once

#include <chrono>
#include <optional>

#include "client/rpc/connection.h"

namespace shadercache {

/// Fast, and not cryptographically secure.
uint64_t RandomBits();

void SleepUntil(Deadline end, const std::stop_token& stop);

/// Divides the time until `deadline` into `shares` equal parts, and returns the end of the first.
/// An infinite deadline stays infinite.
Deadline SplitDeadline(Deadline deadline, size_t shares);

/// Exponential backoff for the attempts of one call. The arguments must outlive it.
class Retry {
 public:
  Retry(const Connection& connection, const CallLimits& limits)
      : connection_(connection), limits_(limits) {}

  /// Called after a transient failure. Returns whether the retry timeout allows another attempt.
  bool MayRetry();
  /// Called after the daemon has answered.
  void Reset();
  /// Waits a little longer each time, or until a lost daemon is back. Returns false if the deadline
  /// or a stop came first.
  bool Pause();

 private:
  const Connection& connection_;
  const CallLimits& limits_;
  int pauses_ = 0;
  std::optional<std::chrono::steady_clock::time_point> failing_since_;
};

/// Repeats `attempt`, which returns a status, while that is Unavailable and `limits` allows a
/// retry.
template <typename Attempt>
absl::Status RetryWhileUnavailable(const Connection& connection, const CallLimits& limits,
                                   const Attempt& attempt) {
  for (Retry retry(connection, limits);;) {
    absl::Status status = attempt();
    if (!absl::IsUnavailable(status) || !retry.MayRetry() || !retry.Pause()) return status;
  }
}

}  // namespace shadercache

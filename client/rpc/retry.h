#pragma once

#include <chrono>
#include <optional>
#include <thread>

#include "client/rpc/connection.h"

namespace shadercache {

/// Fast, and not cryptographically secure.
uint64_t RandomBits();

/// Exponential backoff for the attempts of one call.
class Retry {
 public:
  explicit Retry(const CallLimits& limits) : limits_(limits) {}

  /// Called after a transient failure. Returns whether the limits allow another attempt.
  /// `has_answered` says whether the client has ever reached a daemon.
  bool MayRetry(bool has_answered);
  /// Called after the daemon has answered.
  void Reset();
  /// A little later each time.
  Deadline NextAttempt();
  /// Sleeps until then. Returns false if the deadline came first.
  bool Pause();

 private:
  const CallLimits limits_;
  int pauses_ = 0;
  std::optional<Deadline> failing_since_;
};

/// Repeats `attempt`, which returns a status, while that is Unavailable and `limits` allows a
/// retry.
template <typename Attempt>
absl::Status RetryWhileUnavailable(const Connection& connection, const CallLimits& limits,
                                   const Attempt& attempt) {
  for (Retry retry(limits);;) {
    absl::Status status = attempt();
    if (!absl::IsUnavailable(status) || !retry.MayRetry(connection.has_answered()) ||
        !retry.Pause())
      return status;
  }
}

}  // namespace shadercache

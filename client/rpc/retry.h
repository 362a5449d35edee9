#pragma once

#include <chrono>
#include <optional>

#include "client/rpc/connection.h"

namespace shadercache {

/// Quick, and no secret.
uint64_t RandomBits();

void SleepUntil(Deadline end, const std::stop_token& stop);

/// When the first of `shares` equal parts of the time until `deadline` ends. No deadline stays
/// none.
Deadline EndOfShare(Deadline deadline, size_t shares);

/// Paces the attempts of one call. The arguments must outlive it.
class Retry {
 public:
  Retry(const Connection& connection, const Limit& limit)
      : connection_(connection), limit_(limit) {}

  /// After a failure that may pass: whether the caller's patience allows another attempt.
  bool Bears();
  /// After the daemon has answered.
  void Reset();
  /// Waits a little longer each time, or until a lost daemon is back. Returns false if the deadline
  /// or a stop came first.
  bool Pause();

 private:
  const Connection& connection_;
  const Limit& limit_;
  int pauses_ = 0;
  std::optional<std::chrono::steady_clock::time_point> failing_since_;
};

/// Repeats `attempt`, which gives a status, for as long as `limit` bears with an absent daemon.
template <typename Attempt>
absl::Status WhileAway(const Connection& connection, const Limit& limit, const Attempt& attempt) {
  for (Retry retry(connection, limit);;) {
    absl::Status status = attempt();
    if (!absl::IsUnavailable(status) || !retry.Bears() || !retry.Pause()) return status;
  }
}

}  // namespace shadercache

#pragma once

#include <algorithm>
#include <chrono>

namespace shadercache {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline Now() { return Deadline::clock::now(); }

/// Until `deadline`, from zero to an hour.
inline Deadline::duration TimeToWait(Deadline deadline) {
  const Deadline now = Now();
  return std::clamp(deadline, now, now + std::chrono::hours(1)) - now;
}

/// Divides the time until `deadline` into `shares` equal parts, and returns the end of the first.
/// An infinite deadline stays infinite.
inline Deadline SplitDeadline(Deadline deadline, size_t shares) {
  if (deadline == Deadline::max()) return deadline;
  const Deadline now = Now();
  return now + (deadline - now) / static_cast<Deadline::rep>(shares);
}

}  // namespace shadercache

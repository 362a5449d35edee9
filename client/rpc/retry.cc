#include "client/rpc/retry.h"

#include <algorithm>
#include <random>

namespace shadercache {

uint64_t RandomBits() {
  thread_local std::mt19937_64 random = [] {
    std::random_device seed;
    return std::mt19937_64(std::uniform_int_distribution<uint64_t>()(seed));
  }();
  return random();
}

bool Retry::MayRetry(bool has_answered) {
  const Deadline now = Now();
  if (!failing_since_) failing_since_ = now;
  return now - *failing_since_ < (has_answered
                                      ? std::max(limits_.retry_timeout, limits_.reconnect_timeout)
                                      : limits_.retry_timeout);
}

void Retry::Reset() {
  pauses_ = 0;
  failing_since_.reset();
}

Deadline Retry::NextAttempt() {
  const std::chrono::microseconds pause(10'000 << std::min(pauses_++, 5));
  // Jitter keeps a farm's clients from all coming back at once.
  return Now() + pause / 2 + pause * static_cast<int>(RandomBits() % 1000) / 1000;
}

bool Retry::Pause() {
  std::this_thread::sleep_until(std::min(limits_.deadline, NextAttempt()));
  return Now() < limits_.deadline;
}

}  // namespace shadercache

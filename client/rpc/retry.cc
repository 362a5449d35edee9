#include "client/rpc/retry.h"

#include <condition_variable>
#include <mutex>
#include <random>

namespace shadercache {

uint64_t RandomBits() {
  thread_local std::mt19937_64 random = [] {
    std::random_device seed;
    return std::mt19937_64(std::uniform_int_distribution<uint64_t>()(seed));
  }();
  return random();
}

void SleepUntil(Deadline end, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, end, [] { return false; });
}

Deadline SplitDeadline(Deadline deadline, size_t shares) {
  if (deadline == Deadline::max()) return deadline;
  const Deadline now = Deadline::clock::now();
  return now + (deadline - now) / static_cast<Deadline::rep>(shares);
}

bool Retry::MayRetry() {
  const auto now = std::chrono::steady_clock::now();
  if (!failing_since_) failing_since_ = now;
  return now - *failing_since_ < limits_.retry_timeout;
}

void Retry::Reset() {
  pauses_ = 0;
  failing_since_.reset();
}

bool Retry::Pause() {
  const std::chrono::microseconds pause(10'000 << std::min(pauses_++, 5));
  // Jitter keeps a farm's clients from all coming back at once.
  const Deadline end =
      std::min(limits_.deadline, Deadline::clock::now() + pause / 2 +
                                     pause * static_cast<int>(RandomBits() % 1000) / 1000);
  if (connection_.servers().IsUp()) SleepUntil(end, limits_.stop);
  // gRPC makes progress on a connection only while a thread waits for it, or else every five
  // seconds.
  while (!limits_.stop.stop_requested() && Deadline::clock::now() < end) {
    if (connection_.servers().AwaitUp(std::min(end, Deadline::clock::now() + kStopLatency))) break;
  }
  return Deadline::clock::now() < limits_.deadline && !limits_.stop.stop_requested();
}

}  // namespace shadercache

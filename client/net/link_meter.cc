#include "client/net/link_meter.h"

namespace shadercache {
namespace {

constexpr size_t kSampleBytes = 128 << 10;
// About what it takes to decompress one.
constexpr std::chrono::nanoseconds kTimeForAByte(2);
// A busy machine can stop a daemon in the middle of a message too, but not time after time.
constexpr int kSlowSamplesInARow = 4;
constexpr std::chrono::seconds kTimeAssumedSlow(1);
constexpr std::chrono::seconds kTimeKnownSlow(30);

}  // namespace

void LinkMeter::Start(bool is_on_this_machine, Deadline now) {
  is_slow_ = !is_on_this_machine;
  slow_until_ = is_slow_ ? now + kTimeAssumedSlow : now;
}

void LinkMeter::CountBytes(size_t bytes, Deadline now) {
  bytes_ += bytes;
  if (bytes_ < kSampleBytes) return;
  const bool was_slow = waited_ > bytes_ * kTimeForAByte;
  slow_samples_ = was_slow ? std::min(slow_samples_ + 1, kSlowSamplesInARow) : 0;
  if (slow_samples_ == kSlowSamplesInARow) slow_until_ = now + kTimeKnownSlow;
  is_slow_ = now < slow_until_ || (is_slow_ && was_slow);
  bytes_ = 0;
  waited_ = {};
}

}  // namespace shadercache

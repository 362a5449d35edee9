#pragma once

#include <cstdint>
#include <iterator>

namespace shadercache::verifier {

/// SplitMix64. The standard library's distributions differ between versions, and a verdict must be
/// reproducible from its seed anywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Bits() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
  uint32_t Below(uint32_t bound) { return (Bits() >> 32) * bound >> 32; }
  /// In [0, 1).
  float Unit() { return static_cast<float>(Bits() >> 40) * 0x1p-24F; }
  /// In [-1, 1).
  float Signed() { return 2 * Unit() - 1; }
  template <typename Range>
  auto Pick(const Range& choices) {
    return choices[Below(std::size(choices))];
  }

 private:
  uint64_t state_;
};

}  // namespace shadercache::verifier

#pragma once

#include <array>
#include <cstring>
#include <string>

#include "compiler/verifier/plan/plan.h"

namespace shadercache::verifier {

/// The bytes that a plan maps, or those from its `results_offset` on.
using State = std::string;

template <typename T>
T Read(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof(value));
  return value;
}

template <typename T>
void Write(char* at, T value) {
  std::memcpy(at, &value, sizeof(value));
}

inline bool IsFloat(Scalar scalar) {
  return scalar == Scalar::kFloat || scalar == Scalar::kHalf || scalar == Scalar::kDouble ||
         scalar == Scalar::kDepth;
}

/// Reads a float of any width, or a word as a 32-bit one.
inline double ReadFloat(const char* at, Scalar scalar) {
  if (scalar == Scalar::kHalf) return static_cast<double>(Read<_Float16>(at));
  return scalar == Scalar::kDouble ? Read<double>(at) : Read<float>(at);
}

inline void WriteFloat(char* at, Scalar scalar, double value) {
  if (scalar == Scalar::kHalf) return Write(at, static_cast<_Float16>(value));
  scalar == Scalar::kDouble ? Write(at, value) : Write(at, static_cast<float>(value));
}

/// What to run the shaders on, once.
struct Trial {
  State state;
  /// For the state's first cell.
  Control control{};
  /// How many invocations to aim for: a square, and at most `kInvocations`.
  uint32_t invocations = kInvocations;
  /// A pixel, vertex index or invocation id that the invocations lie around.
  std::array<uint32_t, 2> origin{};
  /// What the inputs were made from, with the seed.
  uint32_t number = 0;
  /// Each workgroup runs to its end before the next starts, so that they cannot race.
  bool serial = false;
  /// For timing: how many times over the same invocations run at once. Their results race.
  uint32_t copies = 1;
};

}  // namespace shadercache::verifier

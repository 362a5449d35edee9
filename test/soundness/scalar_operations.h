#pragma once

#include <cstdint>

#include "compiler/spirv/module.h"

namespace shadercache::testing {

/// What one component of an instruction's result is.
struct ScalarResult {
  enum Kind { kDefined, kUndefinedValue, kUndefinedBehaviour };
  /// For an undefined value, one that a device might give.
  uint32_t bits = 0;
  Kind kind = kDefined;
};

// Both take 32-bit operands, and 0 or 1 for a boolean. Floats follow IEEE 754, and all arithmetic
// gives the same NaN. They throw on an operation that they do not know.

ScalarResult ApplyCore(spv::Op op, uint32_t a, uint32_t b);
/// `function` is one of GLSL.std.450.
ScalarResult ApplyExtended(uint32_t function, uint32_t a, uint32_t b, uint32_t c);

}  // namespace shadercache::testing

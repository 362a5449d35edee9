#pragma once

#include "compiler/spirv/index.h"

namespace shadercache::spirv {

/// A type at a place in a buffer. A matrix's layout is a property of the member that holds it, so
/// that travels with the type.
struct Placed {
  Id type = 0;
  uint64_t offset = 0;
  uint32_t matrix_stride = 0;
  bool row_major = false;
};

/// The `i`th member, element, column or component of `parent`.
Placed PlaceOf(const Index& index, const Placed& parent, uint64_t i);

/// The bytes from the start of `placed` to the end of its last scalar. Unsized arrays are empty.
uint64_t SizeOf(const Index& index, const Placed& placed);

}  // namespace shadercache::spirv

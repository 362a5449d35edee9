#pragma once

#include "compiler/spirv/index.h"

namespace shadercache::verifier {

/// How many sets of values `Specialize` has, the defaults included.
inline constexpr uint32_t kSpecializations = 9;

/// Gives the specialization constants of two modules other defaults, the same in both: set
/// `number`, from 1. Those that size an array in a buffer or an interface stay. Returns false if
/// the values leave some array with no sensible length.
bool Specialize(spirv::Module& reference, spirv::Module& candidate, uint32_t number);

}  // namespace shadercache::verifier

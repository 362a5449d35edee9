#pragma once

#include "compiler/spirv/index.h"

namespace shadercache::verifier {

/// How many sets of values `Specialize` has, the defaults included.
inline constexpr uint32_t kSpecializations = 3;

/// Gives the specialization constants of two modules other defaults, the same in both: set
/// `number`, from 1. Constants that size an array or a workgroup in either module stay, since other
/// values could break its layouts. Returns whether any changed.
bool Specialize(spirv::Module& reference, spirv::Module& candidate, uint32_t number);

}  // namespace shadercache::verifier

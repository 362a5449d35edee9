#pragma once

#include <optional>

#include "compiler/spirv/index.h"

namespace shadercache::spirv {

/// The bits of a scalar constant, with specialization constants at their defaults. `index` need
/// only know what comes before it in the module. Empty for anything else, and where the result is
/// undefined.
std::optional<uint64_t> Evaluate(const Index& index, const Instruction& constant);

}  // namespace shadercache::spirv

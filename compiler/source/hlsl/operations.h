#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::source::hlsl {

/// Puts DXC's instructions in place of those to which glslang gives GLSL's meaning: remainders,
/// shifts, rounding, NaNs, prefix sums and more. Static variables start as zero.
void MendOperations(spirv::Module& module);

/// Gives NoContraction to all arithmetic on floats. glslang follows `precise` through no call, and
/// more precision than was asked for is never wrong.
void ForbidContraction(spirv::Module& module);

}  // namespace shadercache::source::hlsl

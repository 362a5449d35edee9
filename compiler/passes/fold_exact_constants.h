#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Folds what takes no rounding, on 32-bit scalar constants: the minimum or maximum of integers,
/// comparisons of floats, and their conversion to integers. spirv-opt does these by its rules for
/// floats, which `ShieldFloats` turns off, and the choice of a texture must become a constant for
/// the module to be made legal.
///
/// `module` must be valid. Deterministic.
void FoldExactConstants(spirv::Module& module);

}  // namespace shadercache::passes

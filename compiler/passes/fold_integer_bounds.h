#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Replaces the minimum or maximum of two 32-bit integer constants by a copy of the one that it is.
/// spirv-opt folds these by its rule for floats, which `ShieldFloats` turns off, and an index into
/// a local array of textures must become a constant for the module to be made legal.
///
/// `module` must be valid. Idempotent.
void FoldIntegerBounds(spirv::Module& module);

}  // namespace shadercache::passes

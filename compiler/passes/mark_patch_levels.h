#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Decorates the TessLevelOuter and TessLevelInner variables as Patch, which they are whether or
/// not they say so, and which newer validators ask for. Deterministic, idempotent, and safe on a
/// module that has not been validated. Returns whether it changed anything.
bool MarkPatchLevels(spirv::Module& module);

}  // namespace shadercache::passes

#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Removes the descriptor variables that no function uses. spirv-opt cannot do this alone: from
/// SPIR-V 1.4 they are part of the interface that it is told to preserve.
/// Keeps the counter buffer of a buffer that stays, and what debug information refers to.
/// Deterministic and idempotent. `module` must be valid. Returns whether it changed anything.
bool DropUnusedBindings(spirv::Module& module);

}  // namespace shadercache::passes

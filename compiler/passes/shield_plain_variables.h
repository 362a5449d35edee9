#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Hides from ssa-rewrite every local variable that holds no texture, sampler or buffer, by giving
/// it a use that the pass does not follow. That pass can lose an update to a variable, so this is
/// the way to legalize a module that needs the pass and that it would spoil.
/// Preserves behaviour; dead-code elimination undoes it. Deterministic.
void ShieldPlainVariables(spirv::Module& module);

}  // namespace shadercache::passes

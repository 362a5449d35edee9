#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Sets the language of each OpSource to Unknown if it is one that SPIRV-Tools 2023.1 rejects, such
/// as Slang. The operand has no effect on what a shader does.
/// Deterministic and idempotent. Returns whether it changed anything.
bool HideSourceLanguage(spirv::Module& module);

}  // namespace shadercache::passes

#pragma once

#include <absl/status/status.h>

#include "compiler/source/hlsl/tokens.h"
#include "compiler/spirv/module.h"

namespace shadercache::source::hlsl {

/// Gives inputs and outputs the locations that DXC does, in a module of `Rewrite`'s text that has
/// its semantics as decorations. Refuses a system value that glslang took for a plain variable.
absl::Status AssignLocations(const Tokens& tokens, spirv::Module& module);

/// Removes what SPV_GOOGLE_hlsl_functionality1 adds.
void DropSemantics(spirv::Module& module);

}  // namespace shadercache::source::hlsl

#pragma once

#include <absl/status/status.h>

#include "compiler/source/hlsl/outline.h"
#include "compiler/spirv/module.h"

namespace shadercache::source::hlsl {

/// Gives each resource that has no register, and each counter, the lowest free binding of its set,
/// in DXC's order, where glslang would put them all at 0. If `are_placed`, glslang has placed them
/// in its own way, and only vk::counter_binding is carried out. Fails as `RefuseFeature`.
absl::Status AssignBindings(const Tokens& tokens, const Outline& outline, bool are_placed,
                            spirv::Module& module);

}  // namespace shadercache::source::hlsl

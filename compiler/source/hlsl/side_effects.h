#pragma once

#include <absl/status/status.h>

#include "compiler/source/hlsl/outline.h"

namespace shadercache::source::hlsl {

/// glslang evaluates both sides of &&, || and ?:, and some intrinsics' arguments more than once.
/// Refuses any of `functions` in which that may show.
absl::Status CheckSideEffects(const Tokens& tokens, const Outline& outline,
                              const std::vector<const Declaration*>& functions);

}  // namespace shadercache::source::hlsl

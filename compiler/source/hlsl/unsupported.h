#pragma once

#include <absl/status/status.h>

#include "compiler/source/glslang_run.h"
#include "compiler/source/hlsl/expressions.h"
#include "compiler/source/hlsl/outline.h"
#include "compiler/spirv/module.h"

// What glslang would get wrong, or crash on, and we do not mend. Each fails as `RefuseFeature`.

namespace shadercache::source::hlsl {

/// Looks only at the functions that `entry_point` may reach.
absl::Status CheckSource(const Tokens& tokens, const Outline& outline,
                         const Expressions& expressions, const std::string& entry_point,
                         const Target& target);

/// For what takes types to see.
absl::Status CheckModule(const spirv::Module& module);

/// A refusal for the first word of the source that is DXC's alone, to explain glslang's errors.
absl::Status CheckVocabulary(const Tokens& tokens, const Outline& outline);

}  // namespace shadercache::source::hlsl

#pragma once

#include <string>

#include "compiler/source/hlsl/expressions.h"
#include "compiler/source/hlsl/outline.h"

namespace shadercache::source::hlsl {

/// Edits the calls to which glslang would give another type than DXC, or fold to another value.
/// Returns the functions that must then come before the source.
std::string RewriteIntrinsics(Tokens& tokens, const Outline& outline,
                              const Expressions& expressions);

}  // namespace shadercache::source::hlsl

#pragma once

#include "compiler/source/hlsl/expressions.h"

namespace shadercache::source::hlsl {

/// Edits the literals, operators and casts to which glslang would give another value than DXC.
void RewriteArithmetic(Tokens& tokens, const Expressions& expressions);

/// glslang folds constants by GLSL's rules, but no comma expression. This makes an operand one, so
/// that its operation is left to the module.
void PreventFolding(Tokens& tokens, Range operand);

}  // namespace shadercache::source::hlsl

#pragma once

#include <cstdint>
#include <string>

#include "compiler/source/hlsl/expressions.h"
#include "compiler/source/hlsl/outline.h"

namespace shadercache::source::hlsl {

/// What `Rewrite` adds to each vk::location, so that the module tells which locations were given.
inline constexpr uint32_t kGivenLocations = 2048;

/// The source, spelled so that glslang reads it as DXC reads the original. It lacks the offsets and
/// counters' bindings, which are set in the module afterwards.
std::string Rewrite(const Tokens& tokens, const Outline& outline, const Expressions& expressions);

}  // namespace shadercache::source::hlsl

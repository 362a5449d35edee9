#pragma once

#include "compiler/source/hlsl/tokens.h"
#include "compiler/spirv/module.h"

// glslang takes the format of a typed buffer or storage image for 32 bits a channel, and three
// channels for four. DXC gives 16 bits to half and its kin, and no format to three channels.

namespace shadercache::source::hlsl {

/// Gives each such declaration the attribute of DXC's format. glslang has none for "unknown", so a
/// format that the source does not use stands in.
void MarkImageFormats(Tokens& tokens);
/// Replaces that stand-in.
void UnmarkImageFormats(const Tokens& tokens, spirv::Module& module);

}  // namespace shadercache::source::hlsl

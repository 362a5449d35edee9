#pragma once

#include <absl/status/status.h>

#include "compiler/source/hlsl/outline.h"
#include "compiler/spirv/module.h"

namespace shadercache::source::hlsl {

/// Lays out every buffer as DXC does by default: std140 for constant buffers and std430 for the
/// rest, with vectors aligned only so far that they straddle no 16 bytes. Heeds packoffset,
/// register(cN), vk::offset and the order of matrices. Fails as `RefuseFeature`.
absl::Status PackBuffers(const Tokens& tokens, const Outline& outline, spirv::Module& module);

}  // namespace shadercache::source::hlsl

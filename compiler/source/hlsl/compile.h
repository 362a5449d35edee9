#pragma once

#include "compiler/source/glslang_run.h"

namespace shadercache::source::hlsl {

/// Compiles HLSL with glslang to what DXC would make of it, or refuses it by the name of a feature.
/// The preprocessed source is checked and respelled, and the module is mended.
absl::StatusOr<Translation> Compile(const Bundle& bundle, const Target& target);

}  // namespace shadercache::source::hlsl

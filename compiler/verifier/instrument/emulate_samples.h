#pragma once

#include "compiler/spirv/builder.h"
#include "compiler/spirv/index.h"

namespace shadercache::verifier {

/// Makes each read of a multisampled image depend on its coordinates and its sample. Nothing can be
/// copied into such an image, so here all the texels of a layer are one colour.
/// `index` is of the module before any instrumenting.
void EmulateSamples(const spirv::Index& index, spirv::Builder& builder);

}  // namespace shadercache::verifier

#pragma once

#include "compiler/spirv/builder.h"
#include "compiler/spirv/index.h"

namespace shadercache::verifier {

/// Gives OpUndef, and variables that nothing initializes, a value made of `word`. Running the
/// reference with two such words shows which of its results rest on undefined values.
/// Outputs start as `kUnwritten`, and workgroup memory as zero.
/// `index` is of the module before any instrumenting.
void DefineUndefined(const spirv::Index& index, spirv::Builder& builder, uint32_t word);

}  // namespace shadercache::verifier

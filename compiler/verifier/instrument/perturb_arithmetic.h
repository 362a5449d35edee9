#pragma once

#include "compiler/spirv/index.h"
#include "compiler/verifier/instrument/harness.h"

namespace shadercache::verifier {

// These change float results in ways that Vulkan allows, the first two steered by the control
// cell's variation. Comparing such runs with a plain one shows how far a legal compiler could move
// each output. `index` is of the module before any instrumenting.

/// Moves each result that may be rounded by a few units in its last place.
void JitterRounding(const spirv::Index& index, Harness& harness);

/// Replaces each NaN and infinity, which a compiler may assume never occur, by a number.
void ReplaceNonFinite(const spirv::Index& index, Harness& harness);

/// Forbids the driver to fuse or reorder any arithmetic, which it might do to each of two modules
/// in its own way.
void ForbidContraction(const spirv::Index& index, spirv::Builder& builder);

}  // namespace shadercache::verifier

#pragma once

#include <vector>

#include "compiler/spirv/layout.h"
#include "compiler/verifier/plan/plan.h"

namespace shadercache::verifier {

/// Every scalar of a type in a buffer, unsized arrays apart.
std::vector<Field> BufferFields(const spirv::Index& index, const spirv::Placed& placed);

// Stage inputs and outputs have no layout of their own. Each vector of up to 32-bit components
// takes one cell, widened to 32 bits; so does each 64-bit scalar.

bool FillsOneCell(const spirv::Index& index, spirv::Id type);
uint64_t CountCells(const spirv::Index& index, spirv::Id type);
std::vector<Field> CellFields(const spirv::Index& index, spirv::Id type);

/// A vector's component type, or the type itself.
const spirv::Instruction& ComponentOf(const spirv::Index& index, spirv::Id type);

}  // namespace shadercache::verifier

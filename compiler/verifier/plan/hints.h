#pragma once

#include <map>
#include <vector>

#include "compiler/spirv/index.h"

namespace shadercache::verifier {

/// The bits of constants, by the byte offset of the word that is compared with them. An index that
/// is no constant counts as 0.
using Hints = std::map<uint64_t, std::vector<uint32_t>>;

/// For each buffer and push constant variable, what the shader compares its words with. Chance
/// alone would never satisfy `mode == 5 && version == 7`.
std::map<spirv::Id, Hints> FindHints(const spirv::Index& index);

}  // namespace shadercache::verifier

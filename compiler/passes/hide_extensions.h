#pragma once

#include <utility>
#include <vector>

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Each with its place among the module's extensions.
using HiddenExtensions = std::vector<std::pair<size_t, spirv::Instruction>>;

/// spirv-opt removes no dead code from a module that declares an extension which is not on its
/// list, and so cannot legalize one. This takes out the declarations that the lists of older
/// versions lack, though those versions handle all that the extensions add.
///
/// The result is for spirv-opt alone.
HiddenExtensions HideExtensions(spirv::Module& module);

/// Puts them back in the module, or in what spirv-opt made of it.
void RestoreExtensions(spirv::Module& module, const HiddenExtensions& hidden);

}  // namespace shadercache::passes

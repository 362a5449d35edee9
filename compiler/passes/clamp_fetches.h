#pragma once

#include <functional>

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Clamps the level, the coordinates with their offset, the layer and the sample of each fetch to
/// what its image has, all taken as signed. Only fetches whose image, by its id, is `chosen`
/// change. Preserves the interface, and the result of every fetch that was in range. Deterministic.
/// `module` must be valid. Returns whether it changed anything.
bool ClampFetches(
    spirv::Module& module,
    const std::function<bool(spirv::Id)>& chosen = [](spirv::Id) { return true; });

}  // namespace shadercache::passes

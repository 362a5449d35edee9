#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Gives each entry point that uses a fragment shader interlock one critical section, which every
/// invocation enters and leaves exactly once, as Vulkan demands. DXC puts one around each access to
/// a rasterizer-ordered view, wherever that is, and counts on a pass that no flag can name.
///
/// The section starts before the outermost statement that holds the first access, and ends after
/// the one that holds the last. A return before it moves its start up, and one inside it moves its
/// end down.
///
/// `module` must be valid. Idempotent. Returns whether it changed anything.
bool MergeInterlocks(spirv::Module& module);

}  // namespace shadercache::passes

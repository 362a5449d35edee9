#pragma once

#include <absl/status/status.h>

#include "compiler/spirv/module.h"

namespace shadercache::source {

/// Negates the y of the position that a vertex, tessellation evaluation or geometry shader passes
/// on, however that was written. Returns InvalidArgument for a mesh shader that has a position.
absl::Status InvertY(spirv::Module& module);

}  // namespace shadercache::source

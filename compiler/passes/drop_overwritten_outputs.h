#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// In a module that samples, removes each store to an output that a later store in its block
/// overwrites before anything could read it. spirv-opt keeps all stores to outputs, and with them
/// the samples that only they use.
/// Preserves the interface and behaviour. Deterministic, idempotent, and safe on a module that has
/// not been validated. Returns whether it changed anything.
bool DropOverwrittenOutputs(spirv::Module& module);

}  // namespace shadercache::passes

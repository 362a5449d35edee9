#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// Takes offsets, strides and block decorations off the types of variables that may not have them:
/// Workgroup ones, unless the module lays those out on purpose, and from SPIR-V 1.5 Function and
/// Private ones. Where a buffer has the same type, it gets a copy that keeps the layout, and values
/// are converted as they are loaded and stored.
/// Preserves the interface and behaviour. Deterministic, idempotent, and safe on a module that has
/// not been validated. Returns how many types lost their layout.
size_t StripLocalLayouts(spirv::Module& module);

}  // namespace shadercache::passes

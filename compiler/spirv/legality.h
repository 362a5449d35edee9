#pragma once

#include <optional>
#include <string>

#include "compiler/spirv/index.h"
#include "compiler/spirv/uses.h"

namespace shadercache::spirv {

// HLSL front ends treat textures, samplers and buffers as values, which Vulkan forbids and old
// validators let through. Both functions are safe on a module that has not been validated.

/// The types that no local variable may hold: images, samplers, acceleration structures, logical
/// pointers, and aggregates of them.
IdSet HandleTypes(const Module& module);

/// Says why the module needs legalizing. Empty if it does not.
std::optional<std::string> FindIllegality(const Index& index);

}  // namespace shadercache::spirv

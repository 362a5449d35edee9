#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "compiler/spirv/module.h"

namespace shadercache::spirv {

/// The largest id bound that the specification asks every consumer to take.
inline constexpr Id kMaxIdBound = 4'194'303;

/// Splits SPIR-V of either byte order into instructions. It does not validate, and is safe on any
/// bytes. Every result id of the module is below its bound.
///
/// Returns InvalidArgument, with the likely cause and its cure, for bytes that are not a whole
/// module with a function, and Unimplemented for a version above 1.6 or a graph.
absl::StatusOr<Module> Parse(const std::string& bytes);

}  // namespace shadercache::spirv

#pragma once

#include "compiler/spirv/uses.h"

namespace shadercache::verifier {

/// Every pointer and handle of a module from `IsolateEntryPoint` that comes from an array of
/// descriptors, by an index that is no constant.
spirv::IdSet FindDescriptorPaths(const spirv::Index& index);

}  // namespace shadercache::verifier

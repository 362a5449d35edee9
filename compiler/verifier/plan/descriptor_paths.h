#pragma once

#include <absl/container/flat_hash_map.h>

#include "compiler/spirv/index.h"

namespace shadercache::verifier {

/// How a pointer or handle came from an array of descriptors, by an index that is no constant.
struct DescriptorPath {
  spirv::Id array = 0;
  spirv::Id index = 0;
  /// The index, or a step since, is decorated NonUniform.
  bool non_uniform = false;
};

/// Every such pointer and handle of a module from `IsolateEntryPoint`, by its id.
absl::flat_hash_map<spirv::Id, DescriptorPath> FindDescriptorPaths(const spirv::Index& index);

}  // namespace shadercache::verifier

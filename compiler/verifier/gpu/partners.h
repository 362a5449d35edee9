#pragma once

#include <map>

#include "compiler/spirv/index.h"

namespace shadercache::verifier {

/// A vertex shader, "main", whose first three vertices cover the viewport, and which declares an
/// output for each input of the fragment entry point. `fragment` must be valid.
spirv::Module MakeVertexPartner(const spirv::Index& fragment, const spirv::EntryPoint& entry);

/// For each location of an entry point's inputs or outputs, a VkFormat that fits it.
std::map<uint32_t, uint32_t> LocationFormats(const spirv::Index& index,
                                             const spirv::EntryPoint& entry,
                                             spv::StorageClass storage);

}  // namespace shadercache::verifier

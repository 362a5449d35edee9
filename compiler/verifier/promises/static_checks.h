#pragma once

#include <optional>
#include <string>

#include "compiler/spirv/index.h"

namespace shadercache::verifier {

/// Says which NonUniform, NoContraction, Volatile, Coherent, Invariant or barrier of the reference
/// the candidate has lost. Empty if none. Such a fault shows only on some GPUs, so running the two
/// proves nothing.
///
/// It needs no device and does not rely on ids. Both modules must be valid and legal.
std::optional<std::string> FindLostPromise(const spirv::Index& reference,
                                           const spirv::Index& candidate);

}  // namespace shadercache::verifier

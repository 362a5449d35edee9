#pragma once

#include "compiler/spirv/index.h"
#include "compiler/verifier/instrument/harness.h"

namespace shadercache::verifier {

/// Keeps in bounds what the device's robust access does not: indices into sized arrays, vectors,
/// matrices and descriptor arrays wrap around, and so do device addresses, into the plan's heap.
/// `index` is of the module before any instrumenting.
void ConfineAccesses(const spirv::Index& index, Harness& harness);

}  // namespace shadercache::verifier

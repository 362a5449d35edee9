#pragma once

#include "compiler/spirv/index.h"
#include "compiler/verifier/instrument/harness.h"

namespace shadercache::verifier {

/// Turns sparse reads into plain ones, whose texels count as resident in three trials of four. No
/// image here is sparse, so the other branch would never run; and lavapipe crashes on such a read.
/// `index` is of the module before any instrumenting.
void EmulateResidency(const spirv::Index& index, Harness& harness);

}  // namespace shadercache::verifier

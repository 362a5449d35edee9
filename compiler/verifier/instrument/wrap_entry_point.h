#pragma once

#include "compiler/spirv/index.h"
#include "compiler/verifier/instrument/harness.h"

namespace shadercache::verifier {

/// Gives the module a new entry point, which fills the stage's inputs from the state, calls the old
/// one, and captures the outputs and the marks. So every invocation has inputs of its own, and
/// outputs are seen at full precision, whatever their type or number.
///
/// The last step of instrumenting. `index` is of the module before the first.
void WrapEntryPoint(const spirv::Index& index, Harness& harness);

}  // namespace shadercache::verifier

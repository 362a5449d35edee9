#pragma once

#include <span>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/index.h"
#include "compiler/verifier/plan/stage_variables.h"

namespace shadercache::verifier {

/// Turns stage variables into private or workgroup ones, with every pointer into them, and drops
/// all that tied them to the pipeline. `index` is of the module before any instrumenting.
void Privatize(const spirv::Index& index, spirv::Builder& builder,
               std::span<const StageVariable> variables);

}  // namespace shadercache::verifier

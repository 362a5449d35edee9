#pragma once

#include "compiler/spirv/builder.h"
#include "compiler/verifier/plan/plan.h"

namespace shadercache::verifier {

/// Makes `main` the module's entry point, in the plan's host stage, and drops the execution modes,
/// capabilities and extensions of all that the instrumenting has replaced.
void Rehost(spirv::Builder& builder, const Plan& plan, spirv::Id main);

}  // namespace shadercache::verifier

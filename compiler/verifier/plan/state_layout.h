#pragma once

#include "compiler/verifier/plan/plan.h"

namespace shadercache::verifier {

/// Gives all that either module reads or writes its place in the state: fills in the regions,
/// bindings, cells and spans of a plan that knows its host and its blocks.
/// Returns Unimplemented if they do not fit.
absl::Status LayOutState(const spirv::Index& reference, const spirv::Index& candidate, Plan& plan);

}  // namespace shadercache::verifier

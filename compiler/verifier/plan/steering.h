#pragma once

#include "compiler/verifier/plan/sources.h"

namespace shadercache::verifier {

/// What a module from `IsolateEntryPoint` computes its loops' bounds and its indices from. Only if
/// those are small does a shader get to work on whatever else a trial has made up.
std::vector<Source> FindSteeringSources(const spirv::Index& index);

}  // namespace shadercache::verifier

#pragma once

#include <string>
#include <vector>

#include "compiler/spirv/index.h"

namespace shadercache::verifier {

/// An input that the verifier makes up, or an output that it captures.
struct StageVariable {
  spirv::Id variable = 0;
  spirv::Id type = 0;
  bool is_output = false;
  /// For people: "output 0", and "output 0 (colour)".
  std::string place;
  std::string name;
  /// The same for the reference's and the candidate's variable, if their types match.
  std::string key;
};

/// Those of a module from `IsolateEntryPoint`. Built-ins that only the device can supply, such as
/// an invocation's own position, are not among them.
std::vector<StageVariable> FindStageVariables(const spirv::Index& index);

}  // namespace shadercache::verifier

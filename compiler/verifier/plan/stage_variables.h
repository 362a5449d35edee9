#pragma once

#include <string>
#include <vector>

#include "compiler/verifier/plan/plan.h"

namespace shadercache::verifier {

/// A variable that the pipeline would fill or read, which the verifier must do in its place.
struct StageVariable {
  spirv::Id variable = 0;
  spirv::Id type = 0;
  /// kInput, kOutput, or kStorage for one that is both. kScratch has no cells of its own.
  Role role = Role::kInput;
  /// It has one value for a whole patch or workgroup, and lives in workgroup memory.
  bool shared = false;
  std::optional<uint32_t> built_in;
  /// For people: "output 0", and "output 0 (colour)".
  std::string place;
  std::string name;
  /// The same for the reference's and the candidate's variable, if their types match.
  std::string key;

  spv::StorageClass new_storage() const {
    return shared ? spv::StorageClassWorkgroup : spv::StorageClassPrivate;
  }
};

/// "Position", or "built-in 42" for a rare one.
std::string BuiltInName(uint32_t built_in);

/// Those of a module from `IsolateEntryPoint`. Built-ins that only the device can supply, such as
/// an invocation's own position, are not among them.
std::vector<StageVariable> FindStageVariables(const spirv::Index& index);

}  // namespace shadercache::verifier

#pragma once

#include <absl/status/statusor.h>

#include "compiler/spirv/module.h"
#include "compiler/toolchain/toolchain.h"
#include "shadercache/v1/reflection.pb.h"

namespace shadercache {

/// An input after only what must be done to it. It is valid and legal.
struct Reference {
  spirv::Module module;
  std::string bytes;
  Rules rules;
  /// With the input's names, even if the module is stripped of them.
  v1::Reflection reflection;
  /// What was done, ours and the toolchain's.
  Passes passes;
  std::vector<std::string> warnings;
  /// The validator's complaint, if the input had to be repaired to pass.
  absl::Status invalid_input;
  /// Set if passes that must not change its meaning had to run, and could not be proved not to.
  absl::Status unproved_legalization;
  bool legalized = false;
  bool input_can_stand_in = true;
};

/// Notes in the reference that the proof of a `step` stopped, for `reason`.
void NoteUnproved(const char* step, const std::string& reason, Reference& reference);

/// Reads, repairs, validates and legalizes an input, and applies the transforms that `options`
/// demands.
///
/// Returns InvalidArgument or Unimplemented for a fault of the input, and otherwise fails as the
/// toolchain does.
absl::StatusOr<Reference> MakeReference(Toolchain& toolchain, const std::string& input,
                                        const Options& options);

}  // namespace shadercache

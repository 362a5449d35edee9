#pragma once

#include <optional>
#include <string>

#include "compiler/prover/module/program.h"

// What of one module corresponds to what of the other.

namespace shadercache::prover {

/// Says how the candidate asks more of a device than the reference, or sets it up otherwise.
std::optional<std::string> CompareModuleSettings(Program& reference, Program& candidate);
/// The same for the execution modes, resources and stage variables of two entry points.
std::optional<std::string> CompareEntryPoints(Program& reference, const spirv::EntryPoint& original,
                                              Program& candidate, const spirv::EntryPoint& entry);

/// The Output variables of an entry point, by their signatures.
std::vector<std::pair<Signature, Id>> OutputsOf(Program& program, const spirv::EntryPoint& entry);

/// Numbers for the variables that the pipeline has no name for, such as those of a workgroup. Any
/// numbering that tells one module's apart is sound, so this one is a guess.
struct Numbering {
  absl::flat_hash_map<Id, uint32_t> numbers;
  /// Workgroup variables of the reference that the candidate does without.
  absl::flat_hash_set<Id> dropped;
};
/// The reference's, then the candidate's.
std::pair<Numbering, Numbering> NumberVariables(Program& reference, Program& candidate);

}  // namespace shadercache::prover

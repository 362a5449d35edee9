#pragma once

#include <absl/status/statusor.h>

#include "compiler/spirv/index.h"
#include "compiler/verifier/plan/plan.h"

namespace shadercache::verifier {

enum class Copy {
  /// Also marks the blocks that it runs.
  kReference,
  /// The reference with other values wherever it leaves one undefined, or makes a NaN or infinity.
  kPoisonedReference,
  /// The reference with its arithmetic rounded in other ways.
  kJitteredReference,
  /// Has a larger loop budget, so that it runs out only if it truly loops for longer.
  kCandidate,
  /// The candidate with nothing but what makes it safe to run. Unlike the others it leaves the
  /// driver free to fuse and reorder arithmetic.
  kAlone,
};

inline bool IsOfCandidate(Copy copy) { return copy >= Copy::kCandidate; }

/// A copy of a module from `IsolateEntryPoint` that is safe to run on any state, and leaves all of
/// its results there. It is never served. Returns Unimplemented if it cannot be made safe.
absl::StatusOr<spirv::Module> Instrument(const spirv::Index& index, const Plan& plan, Copy copy);

/// Renumbers the resources of any module as the plan binds them. Changes no code.
void Rebind(const spirv::Index& index, const Plan& plan, spirv::Module& module);

}  // namespace shadercache::verifier

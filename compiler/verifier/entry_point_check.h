#pragma once

#include "compiler/verifier/gpu/memory.h"
#include "compiler/verifier/trials/campaign.h"
#include "compiler/verifier/verifier.h"

namespace shadercache::verifier {

/// What all of a module's entry points are checked with.
struct Bench {
  Device& device;
  Memory& memory;
  Toolchain& toolchain;
  const Verifier::Progress& progress;
  /// May be null.
  Files* evidence;
};

struct Shader {
  const spirv::Index& index;
  const spirv::EntryPoint& entry;
};

/// Takes one pair of entry points from SPIR-V to a finding, and adds its figures to `totals`.
/// Returns Unimplemented, with the reason, if they cannot be run, and Aborted if only the
/// candidate cannot.
absl::StatusOr<Finding> CheckEntryPoint(const Bench& bench, const Shader& reference,
                                        const Shader& candidate, v1::Check& totals);

}  // namespace shadercache::verifier

#pragma once

#include <optional>

#include "compiler/pipeline/reference.h"

namespace shadercache {

/// An optimised shader that is valid, legal and has its reference's interface.
struct Candidate {
  spirv::Module module;
  std::string bytes;
  /// Set if bindings were dropped. Otherwise the reference's holds.
  std::optional<v1::Reflection> reflection;
};

/// The passes that `options` asks for. Returns InvalidArgument if it leaves out an unknown one.
absl::StatusOr<Passes> ChoosePasses(Toolchain& toolchain, const Reference& reference,
                                    const Options& options);

/// Optimises the reference, and checks all that can be checked without a device.
///
/// Returns InvalidArgument for an unknown pass or a bad argument to one, and Unavailable for a
/// passing fault. Any other failure is the optimiser's, and calls for a fallback.
absl::StatusOr<Candidate> MakeCandidate(Toolchain& toolchain, const Reference& reference,
                                        const Passes& passes, const Options& options);

}  // namespace shadercache

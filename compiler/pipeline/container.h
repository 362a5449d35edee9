#pragma once

#include "compiler/front_end/front_ends.h"
#include "compiler/toolchain/toolchain.h"
#include "compiler/verifier/verifier.h"
#include "shadercache/internal/entry.pb.h"

// The two ways of a Direct3D container: served as it is, or translated.

namespace shadercache {

/// Makes an entry of a container. With `to_spirv` that is `Compile` of its translation, and fails
/// as that and `FrontEnds::Translate` do. Otherwise the container is both reference and candidate,
/// and is served whatever vkd3d makes of it.
///
/// Returns InvalidArgument for a damaged container, or a transform that needs SPIR-V.
absl::StatusOr<internal::Compiled> CompileContainer(Toolchain& toolchain, FrontEnds& front_ends,
                                                    const std::string& input,
                                                    const Options& options, ProcessLimits& limits);

/// `Verifier::SmokeTest` of a container's translation. Returns Unavailable for a passing fault.
absl::StatusOr<v1::Check> SmokeTestContainer(Toolchain& toolchain, FrontEnds& front_ends,
                                             Verifier& verifier, const std::string& container);

}  // namespace shadercache

#pragma once

#include "proto/identity/options.h"
#include "proto/source/bundle.h"
#include "shadercache/internal/front_end.pb.h"

// The calls into glslang, which can crash. So only the front ends' process links this.

namespace shadercache::source {

std::string GlslangVersion();

/// Gives SPIR-V that is neither optimised nor legalized, for the target or else the lowest that
/// takes the source. Returns InvalidArgument with the errors of diagnostics.h, one to a line.
absl::StatusOr<internal::FrontEndOutput> Compile(const Bundle& bundle, const Options& options);

/// Gives text, as spirv-dis would.
absl::StatusOr<internal::FrontEndOutput> Disassemble(const std::string& module);

}  // namespace shadercache::source

#pragma once

#include <absl/status/statusor.h>

#include "compiler/toolchain/toolchain.h"
#include "compiler/verifier/verifier.h"
#include "shadercache/internal/entry.pb.h"

namespace shadercache {

/// Makes an entry's fault happen again, and returns the files of a bug report to SPIRV-Tools, by
/// name. For a result that was not proved they say where the proof stops, and show an input on
/// which it differs if one is found. `verifier` is null if there is no device. Returns Unavailable
/// for a passing fault, and InvalidArgument for one that takes a pass of ours.
absl::StatusOr<std::map<std::string, std::string>> Reproduce(Toolchain& toolchain,
                                                             Verifier* verifier,
                                                             const internal::Compiled& compiled);

}  // namespace shadercache

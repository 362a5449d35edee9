#pragma once

#include "compiler/pipeline/reference.h"

// Passes such as freeze-spec-const change what a shader means, and whoever names one wants that. No
// proof could hold across them, so they help to make the reference.

namespace shadercache {

/// How many of the named passes do so: all up to the last that changes meaning on purpose.
size_t CountOfReference(const Options& options);

/// Runs those on a legal reference, validates it, and reflects it anew. The ordinary passes among
/// them are proved, or else left out with a warning.
///
/// Returns InvalidArgument for an unknown pass or a bad argument to one, and if a deliberate one
/// fails or gives an invalid module.
absl::Status ApplyDeliberatePasses(Toolchain& toolchain, const Options& options,
                                   Reference& reference);

}  // namespace shadercache

#pragma once

#include "compiler/pipeline/reference.h"

namespace shadercache {

/// Applies the bindless guards and the clamping that `options` asks for to a legal reference,
/// validates it, and reflects it anew.
///
/// Returns InvalidArgument if a guard does not fit the module, and Aborted if the result is
/// invalid.
absl::Status ApplyGuards(Toolchain& toolchain, const Options& options, Reference& reference);

}  // namespace shadercache

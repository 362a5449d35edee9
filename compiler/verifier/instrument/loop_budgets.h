#pragma once

#include <absl/status/status.h>

#include "compiler/spirv/index.h"
#include "compiler/verifier/instrument/harness.h"

namespace shadercache::verifier {

/// Makes every loop end. An invocation that has passed a loop's header `factor` times the control
/// cell's budget sets the spent mark, and takes the shortest way out of that loop.
///
/// It adds no edge: it only overrides the branches along that way. So the module stays structured,
/// and since each loop counts for itself, a workgroup leaves a loop with a barrier together.
///
/// `index` is of the module before any instrumenting. Returns Unimplemented for a loop with no
/// exit.
absl::Status BudgetLoops(const spirv::Index& index, Harness& harness, uint32_t factor);

}  // namespace shadercache::verifier

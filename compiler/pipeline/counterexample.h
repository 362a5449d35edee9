#pragma once

#include <absl/status/statusor.h>

#include "compiler/toolchain/toolchain.h"
#include "compiler/verifier/verifier.h"
#include "shadercache/internal/entry.pb.h"

namespace shadercache {

/// The passes that show an entry's fault: the shortest start of the recipe that does, or all of it
/// if no culprit was found. `options` are the entry's. Fails as `ChoosePasses` does.
absl::StatusOr<Passes> FailingPasses(Toolchain& toolchain, const Options& options,
                                     const internal::Compiled& compiled);

/// For an entry whose fault is `not_proved`: makes the rejected result again, runs it beside the
/// reference, and records the search. If they differ the fault becomes a miscompile that a device
/// has found. The entry's candidate is another shader, and stays.
/// Returns Unavailable for a passing fault.
absl::Status SeekCounterexample(Toolchain& toolchain, Verifier& verifier, const Options& options,
                                internal::Compiled& compiled);

}  // namespace shadercache

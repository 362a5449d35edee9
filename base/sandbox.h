#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "base/unique_fd.h"

namespace shadercache {

/// What this kernel lacks for `EnterSandbox`, and what that costs. Empty if nothing.
std::string SandboxGap();

/// For good, takes from this process and its children the network, other processes' memory, the
/// files and folders in `hidden`, and writing to anything but devices and temporary files. Drivers
/// and toolchains may lie anywhere, so all else stays readable. It leaves out what `SandboxGap`
/// names. Call it before starting a thread.
absl::Status EnterSandbox(const std::vector<std::string>& hidden);

/// Landlock's rules for a child of a process in the sandbox, which let it open only `readable`,
/// /dev/null and the folder `writable`. It can run nothing in that folder. Without Landlock the
/// descriptor is not valid.
absl::StatusOr<UniqueFd> RulesetFor(const std::vector<std::string>& readable,
                                    const std::string& writable);

}  // namespace shadercache

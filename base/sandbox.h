#pragma once

#include <string>
#include <vector>

#include <absl/status/status.h>

namespace shadercache {

/// What this kernel lacks for `EnterSandbox`, and what that costs. Empty if nothing.
std::string SandboxGap();

/// For good, takes from this process and its children the network, other processes' memory, the
/// files and folders in `hidden`, and writing to anything but devices and temporary files. Drivers
/// and toolchains may lie anywhere, so all else stays readable. It leaves out what `SandboxGap`
/// names. Call it before starting a thread.
absl::Status EnterSandbox(const std::vector<std::string>& hidden);

}  // namespace shadercache

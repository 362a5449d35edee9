#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "server/workers/toolset.h"

namespace shadercache {

/// Lists the folders that hold that program, usable or not, among $VULKAN_SDK, the PATH and what
/// set-up installed, in that order and each once.
std::vector<std::string> FindToolchainFolders(const std::string& program = "spirv-opt");

/// The year and number of a release, from a version such as "SPIRV-Tools v2023.1". Later releases
/// compare greater, and all compare greater than none.
std::optional<std::pair<int, int>> ReleaseOf(const std::string& version);

/// Asks `worker` about the front ends, the `named` toolchains and the linked one. Fails if one of
/// them is unusable. Adds the newest usable toolchain of `found`, if it is newer than all of those.
/// Leaves the device unset.
absl::StatusOr<Toolset> ProbeToolchains(Worker& worker, const internal::Job& job,
                                        std::vector<std::string> named,
                                        const std::vector<std::string>& found);

/// Adds the compilers at those paths. Fails if one of `named` is unusable, has the identity of
/// another, or cannot be confined on this kernel. One of `optional` is then left out, but for the
/// last cause: those are for a daemon whose only client is its own user. With `find_glslc` it also
/// adds each usable one of `FindToolchainFolders`.
absl::Status ProbeCompilers(Worker& worker, const std::vector<std::string>& named,
                            const std::vector<std::string>& optional, bool find_glslc,
                            Toolset& tools);

/// Runs `ProbeToolchains` in a new worker, and starts the probe of the device. If `job` names a
/// device, this waits for that probe, and fails if the device is not there.
absl::StatusOr<Toolset> Probe(const internal::Job& job, const std::vector<std::string>& directories,
                              bool find_toolchain, const std::vector<std::string>& hidden);

}  // namespace shadercache

#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "server/workers/toolset.h"

namespace shadercache {

/// Asks a worker of its own about the toolchains in `directories` and the linked one, and starts
/// the probe of the device that `job` names. Fails if a toolchain will not do. It waits for the
/// device only if one was named, and fails if that is not there.
///
/// With `find_toolchain` it adds the newest usable one of this machine, if that is newer than all.
absl::StatusOr<Toolset> Probe(const internal::Job& job, const std::vector<std::string>& directories,
                              bool find_toolchain, const std::vector<std::string>& hidden);

}  // namespace shadercache

#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "server/pipelines/target.h"

namespace shadercache {

/// Reads the [[target]] tables of a config file that `ReadConfigFile` has taken. Returns
/// InvalidArgument with the file and line.
absl::StatusOr<std::vector<Target>> ReadTargets(const std::string& path);

}  // namespace shadercache

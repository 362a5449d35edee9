#pragma once

#include <string>

#include <absl/status/statusor.h>

namespace shadercache::cli {

/// The address of this user's own daemon, which is started first if it is not running. It keeps its
/// store in the user's cache folder, and exits by itself when it has been idle for a while.
absl::StatusOr<std::string> EnsureLocalDaemon();

/// The same without starting one. Returns NotFound if none is running.
absl::StatusOr<std::string> FindLocalDaemon();

}  // namespace shadercache::cli

#pragma once

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "base/unique_fd.h"
#include "client/launcher/local_compiler.h"

// The per-user daemon. It keeps its store in the user's cache folder, and exits by itself when it
// has been idle for a while.

namespace shadercache::cli {

struct LocalDaemon {
  std::string address;
  /// While this is open, a command of another build waits before it replaces the daemon.
  UniqueFd usage_lock;
};

/// Starts the daemon that is installed beside this program, unless it is running. A daemon of
/// another build, or without one of `compilers`, first finishes its work and exits. Any number of
/// processes may call this at once.
absl::StatusOr<LocalDaemon> EnsureLocalDaemon(
    const std::vector<launcher::LocalCompiler>& compilers = {});

/// The address of the running daemon, whatever its build. Returns NotFound if none is running.
absl::StatusOr<std::string> FindLocalDaemon();

/// Calls `stop`, which tells the daemon at `address` to stop. If that is a Unix socket, waits until
/// the daemon has exited, so that the caller may move its folder.
absl::Status StopAndWait(const std::string& address, absl::FunctionRef<absl::Status()> stop);

}  // namespace shadercache::cli

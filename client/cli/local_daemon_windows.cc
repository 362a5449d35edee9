#include "client/cli/local_daemon.h"

namespace shadercache::cli {

absl::StatusOr<LocalDaemon> EnsureLocalDaemon(
    const std::vector<launcher::LocalCompiler>& /*compilers*/) {
  return absl::FailedPreconditionError(
      "the daemon runs on Linux; name one with --server HOST:PORT, or in SHADERCACHE_SERVER");
}

absl::StatusOr<std::string> FindLocalDaemon() { return EnsureLocalDaemon().status(); }

absl::Status StopAndWait(const std::string& /*address*/, absl::FunctionRef<absl::Status()> stop) {
  return stop();
}

}  // namespace shadercache::cli

#pragma once

#include <string>
#include <vector>

#include "client/command/gather_command.h"
#include "client/launcher/daemon_link.h"

namespace shadercache::launcher {

/// What the options before the compiler's name say.
struct LaunchSettings {
  std::string server;
  Credentials::Sources credential_sources;
  RequestSettings request;
  Deadline deadline = Deadline::max();
  /// A depfile that the launcher writes for any compiler, and the output that it names.
  std::string depfile;
  std::string depfile_target;
};

/// A command as a daemon gets it.
struct PreparedCommand {
  command::CommandLine line;
  command::GatheredCommand gathered;
  LocalCompiler compiler;
};

/// `words` are a compiler's name or path, and its arguments. Fails with `Uncacheable`, or with
/// NotFound if there is no such compiler.
absl::StatusOr<PreparedCommand> Prepare(const std::vector<std::string>& words);

/// Does what those words would do, from the cache if it can, and otherwise by running them. Returns
/// the status to exit with.
int Launch(const LaunchSettings& settings, const std::vector<std::string>& words);

}  // namespace shadercache::launcher

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/launcher/local_compiler.h"
#include "client/rpc/connection.h"
#include "shadercache/v1/commands.pb.h"

namespace shadercache::launcher {

/// All that a compiler would have written.
struct CommandAnswer {
  std::string artifact;
  v1::CommandOutputs outputs;
};

/// The launcher's way to its daemon. It never waits long for one that does not answer, since the
/// compiler is at hand.
class DaemonLink {
 public:
  /// An empty `server` is the per-user daemon.
  DaemonLink(std::string server, Credentials::Sources sources, RequestSettings settings,
             Deadline deadline);

  /// Fails with `Uncacheable`.
  absl::StatusOr<CommandAnswer> Ask(const std::string& bundle, const std::string& name,
                                    const LocalCompiler& compiler);

  /// Hands over this machine's counts of uncached commands, if the daemon is up. Starts none.
  void Report();

 private:
  absl::Status Connect(const std::string& address);
  absl::StatusOr<CommandAnswer> Exchange(const std::string& bundle, const std::string& name);
  Deadline QuickDeadline() const;
  void NoteOutcome(const absl::Status& status);

  const std::string server_;
  const Credentials::Sources sources_;
  const RequestSettings settings_;
  const Deadline deadline_;
  const bool was_down_;
  bool is_down_ = false;
  std::optional<Connection> connection_;
};

}  // namespace shadercache::launcher

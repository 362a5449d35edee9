#pragma once

#include <memory>
#include <string>

#include <nlohmann/json.hpp>

#include "client/rpc/admin_client.h"
#include "test/support/await.h"
#include "test/support/process.h"
#include "test/support/rounds.h"

namespace shadercache::testing {

inline const std::string kCommand = COMMAND_PATH;
inline const std::string kDaemon = BUILD_DIR "/bin/shadercached";

/// The real daemon, with a store of its own, on a free port of loopback.
class Daemon {
 public:
  /// Throws if it does not get ready.
  explicit Daemon(Words flags = {}) { Start(std::move(flags)); }

  /// On the same store. `launcher` is a command that runs its arguments.
  void Start(Words flags = {}, const Words& launcher = {});
  Exit Stop(int signal);

  const Process& process() const { return *process_; }
  const std::string& address() const { return address_; }
  const std::string& http_address() const { return http_address_; }
  std::string data() const { return folder_ / "data"; }

  /// The shadercache command, aimed at it.
  Words Command(const Words& arguments) const;
  Exit Run(const Words& arguments) const { return Execute(Command(arguments)); }
  /// The last line that a command prints with --json. Throws if there is none.
  nlohmann::json Json(Words arguments) const;
  /// Of the shaders at `path`, by a dry run.
  int CountCached(const std::string& path, Words flags = {}) const;
  v1::Stats Stats() const;
  /// Returns once no smoke test, audit or search for a counterexample is left.
  void AwaitChecks() const;
  /// For a daemon with one worker that compiles, and none that a caller has had open the device.
  void SignalWorker(int signal) const;

 private:
  TempDir folder_;
  std::unique_ptr<Process> process_;
  std::string address_;
  std::string http_address_;
};

}  // namespace shadercache::testing

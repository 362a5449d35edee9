#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "client/rpc/admin_client.h"
#include "test/support/files.h"

namespace shadercache::testing {

using Words = std::vector<std::string>;

inline const std::string kCommand = BUILD_DIR "/bin/shadercache";
inline const std::string kDaemon = BUILD_DIR "/bin/shadercached";

/// How a program ended.
struct Exit {
  /// 128 and the signal's number, if one ended it.
  int status = 0;
  std::string out;
  std::string err;

  /// Standard output, as one JSON object a line.
  std::vector<nlohmann::json> Lines() const;
  /// The only such line.
  nlohmann::json Line() const;
};

/// A program running in the background. It is killed if it outlives this.
class Process {
 public:
  explicit Process(const Words& command);
  ~Process();

  pid_t pid() const { return pid_; }
  std::string out() const { return ReadFile(folder_ / "out"); }
  std::string err() const { return ReadFile(folder_ / "err"); }
  bool running() const;
  Exit Wait();

 private:
  TempDir folder_;
  pid_t pid_ = 0;
};

inline Exit Execute(const Words& command) { return Process(command).Wait(); }

/// The processes that `parent` started and has not reaped.
std::vector<pid_t> ChildrenOf(pid_t parent);

/// `usual`, or with SHADERCACHE_LONG_TESTS set, `longer`.
int Rounds(int usual, int longer);

/// Throws if `condition` has not come to hold after a long while.
void Await(const std::string& what, const std::function<bool()>& condition);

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

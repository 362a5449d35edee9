#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "test/support/files.h"

#ifdef _WIN32
// Under Wine the tests start and signal Linux's processes.
#define SIGKILL 9
#define SIGCONT 18
#define SIGSTOP 19
#endif

namespace shadercache::testing {

using Words = std::vector<std::string>;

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

void SendSignal(pid_t pid, int signal);
/// Returns once all of its threads have stopped, since until then they can still answer.
void Freeze(pid_t pid);
/// Of this process.
int CountThreads();

struct ProcessStatus {
  pid_t pid = 0;
  /// The first 15 letters.
  std::string name;
  char state = 0;
  pid_t parent = 0;
  int niceness = 0;
};
/// `folder` is that of a process or a thread in /proc. All zero if it has gone.
ProcessStatus StatusOfProcess(const fs::path& folder);

/// The processes that `parent` started and has not reaped.
std::vector<pid_t> ChildrenOf(pid_t parent);

}  // namespace shadercache::testing

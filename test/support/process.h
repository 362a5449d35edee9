#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "test/support/files.h"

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

/// The processes that `parent` started and has not reaped.
std::vector<pid_t> ChildrenOf(pid_t parent);

}  // namespace shadercache::testing

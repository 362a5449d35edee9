#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "base/channel.h"

namespace shadercache {

/// Within the shortest time limit, and yet with room between reports for the parent to look at its
/// own.
inline constexpr std::chrono::milliseconds kWaitingReportInterval(50);

/// What a child may use while one call waits for it.
struct ProcessLimits {
  /// CPU time, so that a busy machine changes no result. A child that uses no CPU at all for this
  /// long, and is not waiting for one, has hung.
  std::chrono::milliseconds cpu{10'000};
  /// Resident memory. Address space would not do: GPU drivers reserve terabytes of it.
  uint64_t memory_bytes = uint64_t{2} << 30;
  /// If set, another thread can end the call.
  const std::atomic<bool>* interrupted = nullptr;
  /// So much CPU time counts as none, for a child whose timers go on ticking when it has hung.
  std::chrono::milliseconds ticking{0};
  /// If set, it is called many times a second during a long call, for a parent that is watched too.
  std::function<void()> on_waiting = nullptr;
};

/// All that a child starts with, for one that must not inherit its parent's surroundings.
struct ChildSetting {
  int output = STDERR_FILENO;
  int errors = STDERR_FILENO;
  /// NAME=VALUE for each of its variables.
  std::vector<std::string> environment;
  /// Empty for its parent's.
  std::filesystem::path folder;
  /// From `RulesetFor`, or -1.
  int ruleset = -1;
  /// The size past which it cannot write a file. 0 for its parent's limit.
  uint64_t max_file_bytes = 0;
};

/// A supervised child in a process group of its own. It dies with this object, and with the thread
/// that started it. For one thread at a time.
///
/// A call that fails has ended the child. Its message goes after the child's name, and its code is:
///   Aborted            it crashed, or exited with a failure.
///   DeadlineExceeded   it ran out of CPU time, or hung.
///   ResourceExhausted  it ran out of memory.
///   Unavailable        something outside killed it, so trying again may work.
///   Cancelled          it was interrupted.
class ChildProcess {
 public:
  /// Starts `command[0]`, a path, with its channel on `Channel::kChildFd`. All that it prints goes
  /// to `output`, and `variables` change its environment. Returns Unavailable if it cannot be
  /// started.
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(
      const std::vector<std::string>& command, int output = STDERR_FILENO,
      const std::map<std::string, std::string>& variables = {});
  static absl::StatusOr<std::unique_ptr<ChildProcess>> StartIn(
      const ChildSetting& setting, const std::vector<std::string>& command);
  ~ChildProcess();

  absl::Status Send(const google::protobuf::MessageLite& message, const ProcessLimits& limits);
  absl::Status Receive(google::protobuf::MessageLite& message, const ProcessLimits& limits);
  /// Waits for a program that does not use its channel. OK if it exits with 0.
  absl::Status Wait(const ProcessLimits& limits);

  /// For it, and the threads and children that it starts later. It cannot be lowered again.
  void SetNiceness(int niceness) const;

  /// False once the child has ended, for whatever reason.
  bool alive() const;
  /// Set once a call has found that the child exited by itself.
  std::optional<int> exit_status() const { return exit_status_; }

 private:
  ChildProcess(pid_t pid, UniqueFd socket) : pid_(pid), channel_(std::move(socket)) {}

  Channel::Watch Watch(const ProcessLimits& limits) const;
  absl::Status AfterCall(const absl::Status& call, const ProcessLimits& limits);
  absl::Status Reap();

  pid_t pid_;
  Channel channel_;
  std::optional<int> exit_status_;
};

}  // namespace shadercache

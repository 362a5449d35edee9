#include "base/child_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <ctime>
#include <fstream>
#include <optional>
#include <thread>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "base/status_macros.h"

namespace shadercache {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

nanoseconds CpuTime(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

uint64_t ResidentBytes(pid_t pid) {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream(absl::StrCat("/proc/", pid, "/statm")) >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

// Whether its main thread runs, or waits for a core.
bool IsRunnable(pid_t pid) {
  std::string stat;
  std::getline(std::ifstream(absl::StrCat("/proc/", pid, "/stat")), stat);
  const size_t name_end = stat.rfind(')');
  return name_end != std::string::npos && stat.compare(name_end, 3, ") R") == 0;
}

// Runs between vfork and exec, so it makes system calls only.
[[noreturn]] void BecomeChild(char* const* argv, char* const* envp, int socket,
                              const ChildSetting& setting, volatile int& failure) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Bad shaders crash children as a matter of course; their cores would fill the disk.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const rlimit file_size{setting.max_file_bytes, setting.max_file_bytes};
  if (setting.max_file_bytes != 0) setrlimit(RLIMIT_FSIZE, &file_size);
  const bool is_set_up =
      (setting.folder.empty() || chdir(setting.folder.c_str()) == 0) &&
      (setting.ruleset < 0 || syscall(SYS_landlock_restrict_self, setting.ruleset, 0) == 0);
  dup2(setting.output, STDOUT_FILENO);
  dup2(setting.errors, STDERR_FILENO);
  dup2(socket, Channel::kChildFd);
  fcntl(Channel::kChildFd, F_SETFD, 0);
  closefrom(Channel::kChildFd + 1);
  if (is_set_up) execve(argv[0], argv, envp);
  failure = errno;
  _exit(127);
}

// posix_spawn cannot tie a child's life to its parent's, and fork would copy a driver's mappings.
[[gnu::noinline]] pid_t Spawn(char* const* argv, char* const* envp, int socket,
                              const ChildSetting& setting, volatile int& failure) {
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) BecomeChild(argv, envp, socket, setting, failure);
  if (pid < 0) failure = errno;
  return pid;
}

std::vector<char*> NullEnded(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(
    const std::vector<std::string>& command, int output,
    const std::map<std::string, std::string>& variables) {
  ChildSetting setting{output, output};
  for (const auto& [name, value] : variables)
    setting.environment.push_back(absl::StrCat(name, "=", value));
  for (char** each = environ; *each != nullptr; ++each) {
    if (!variables.contains(std::string(*each, std::strcspn(*each, "="))))
      setting.environment.emplace_back(*each);
  }
  return StartIn(setting, command);
}

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::StartIn(
    const ChildSetting& setting, const std::vector<std::string>& command) {
  const auto cannot_start = [&](int error) {
    return absl::UnavailableError(
        absl::StrCat("could not be started: ", command[0], ": ", std::strerror(error)));
  };
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return cannot_start(errno);
  }
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  const std::vector<char*> argv = NullEnded(command);
  const std::vector<char*> envp = NullEnded(setting.environment);

  volatile int failure = 0;
  const pid_t pid = Spawn(argv.data(), envp.data(), theirs.get(), setting, failure);
  std::unique_ptr<ChildProcess> child(new ChildProcess(pid, std::move(ours)));
  if (failure != 0) return cannot_start(failure);
  return child;
}

ChildProcess::~ChildProcess() { Reap().IgnoreError(); }

absl::Status ChildProcess::Send(const google::protobuf::MessageLite& message,
                                const ProcessLimits& limits) {
  return AfterCall(channel_.Send(message, Watch(limits)), limits);
}

absl::Status ChildProcess::Receive(google::protobuf::MessageLite& message,
                                   const ProcessLimits& limits) {
  return AfterCall(channel_.Receive(message, Watch(limits)), limits);
}

absl::Status ChildProcess::Wait(const ProcessLimits& limits) {
  const Channel::Watch watch = Watch(limits);
  absl::Status status = channel_.AwaitClose(watch);
  // A process closes its files a moment before it can be reaped, or a script does so long before.
  while (status.ok() && alive()) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    status = watch();
  }
  status.Update(Reap());
  return status;
}

void ChildProcess::SetNiceness(int niceness) const { setpriority(PRIO_PROCESS, pid_, niceness); }

bool ChildProcess::alive() const {
  siginfo_t info{};
  return pid_ > 0 && waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
         info.si_pid == 0;
}

Channel::Watch ChildProcess::Watch(const ProcessLimits& limits) const {
  // Counting starts at the first look, so that the many quick calls cost nothing.
  return [pid = pid_, limits, first = std::optional<nanoseconds>(), latest = nanoseconds(),
          last_progress = Clock::now(), last_report = Clock::now()]() mutable -> absl::Status {
    if (limits.interrupted != nullptr && *limits.interrupted) {
      return absl::CancelledError("was interrupted");
    }
    if (limits.on_waiting && Clock::now() - last_report > kWaitingReportInterval) {
      limits.on_waiting();
      last_report = Clock::now();
    }
    const nanoseconds used = CpuTime(pid);
    if (!first) first = used;
    if (used - latest > limits.ticking) {
      latest = used;
      last_progress = Clock::now();
    }
    const double seconds = std::chrono::duration<double>(limits.cpu).count();
    if (used - *first > limits.cpu) {
      return absl::DeadlineExceededError(absl::StrFormat("ran out of time (%g s of CPU)", seconds));
    }
    if (Clock::now() - last_progress > limits.cpu && !IsRunnable(pid)) {
      return absl::DeadlineExceededError(
          absl::StrFormat("ran out of time (it hung for %g s)", seconds));
    }
    if (ResidentBytes(pid) > limits.memory_bytes) {
      return absl::ResourceExhaustedError(
          absl::StrCat("ran out of memory (", limits.memory_bytes >> 20, " MiB)"));
    }
    return absl::OkStatus();
  };
}

absl::Status ChildProcess::AfterCall(const absl::Status& call, const ProcessLimits& limits) {
  if (call.ok()) return call;
  if (absl::IsOutOfRange(call)) {
    RETURN_IF_ERROR(Wait(limits));
    return absl::AbortedError("exited without answering");
  }
  Reap().IgnoreError();
  return call;
}

absl::Status ChildProcess::Reap() {
  if (pid_ <= 0) return absl::UnavailableError("has ended");
  kill(-pid_, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = -1;
  if (WIFEXITED(status)) {
    exit_status_ = WEXITSTATUS(status);
    if (WEXITSTATUS(status) == 0) return absl::OkStatus();
    return absl::AbortedError(absl::StrCat("exited with status ", WEXITSTATUS(status)));
  }
  const int signal = WTERMSIG(status);
  if (signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP) {
    return absl::UnavailableError(absl::StrCat("was killed (SIG", sigabbrev_np(signal), ")"));
  }
  return absl::AbortedError(absl::StrCat("crashed (", strsignal(signal), ")"));
}

}  // namespace shadercache

#include "client/cli/local_daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "base/files.h"
#include "base/sibling_program.h"
#include "base/status_macros.h"
#include "base/unix_socket.h"
#include "base/user_directories.h"
#include "client/cli/build_id.h"
#include "client/cli/local_compilers.h"
#include "proto/identity/digest.h"

namespace shadercache::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr char kIdleSeconds[] = "900";
constexpr std::chrono::seconds kStartTimeout(60);
constexpr std::chrono::seconds kStopTimeout(60);
constexpr std::chrono::seconds kOtherCommandsTimeout(30);
constexpr std::chrono::milliseconds kPollInterval(5);

// The socket is not in the cache folder, whose path may be too long for a socket, or on a network
// disk.
absl::StatusOr<fs::path> SocketPath() {
  const std::string folder = absl::StrCat("/tmp/shadercache-", getuid());
  mkdir(folder.c_str(), 0700);
  struct stat status{};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != getuid() || (status.st_mode & 0077) != 0) {
    return absl::PermissionDeniedError(folder + " must be a folder that only you can open");
  }
  return fs::path(folder) / Digest::Of(UserCacheDirectory().string()).hex().substr(0, 16);
}

absl::StatusOr<pid_t> Spawn(const fs::path& socket, const fs::path& log,
                            const std::vector<std::string>& compilers) {
  std::vector<std::string> command = {SiblingProgram("shadercached"),
                                      "--data",
                                      UserCacheDirectory() / "local",
                                      "--listen",
                                      "unix:" + socket.string(),
                                      "--http",
                                      "none",
                                      "--find-toolchain",
                                      "--idle-timeout",
                                      kIdleSeconds};
  if (const fs::path config = UserConfigDirectory() / "local.toml"; fs::exists(config)) {
    command.insert(command.end(), {"--config", config});
  }
  for (const std::string& path : compilers) command.push_back("--own-compiler=" + path);
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  // The daemon must inherit none of a build system's pipes, or the build would wait for it.
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&files, "/");
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return pid;
  return absl::UnavailableError(
      absl::StrCat("cannot start ", command[0], ": ", std::strerror(error)));
}

std::string LastLine(const fs::path& path) {
  std::ifstream file(path);
  std::string last;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("Run with --help")) last = line;
  }
  return last;
}

absl::Status Start(const fs::path& socket, const std::vector<std::string>& compilers) {
  std::error_code error;
  fs::create_directories(UserCacheDirectory(), error);
  if (error) {
    return absl::UnavailableError(
        absl::StrCat("cannot make ", UserCacheDirectory().string(), ": ", error.message()));
  }
  const fs::path log = UserCacheDirectory() / "local.log";
  pid_t pid = 0;
  for (const auto deadline = Clock::now() + kStartTimeout; Clock::now() < deadline;) {
    if (pid == 0) {
      ASSIGN_OR_RETURN(pid, Spawn(socket, log, compilers));
    }
    std::this_thread::sleep_for(kPollInterval);
    if (IsListening(socket)) return absl::OkStatus();
    if (waitpid(pid, nullptr, WNOHANG) == 0) continue;
    // The previous daemon may still be shutting down.
    if (!absl::StrContains(LastLine(log), "in use by another daemon")) break;
    pid = 0;
  }
  return absl::UnavailableError(
      absl::StrCat("the local daemon did not start: ", LastLine(log), " (see ", log.string(), ")"));
}

UniqueFd OpenLockFile(const fs::path& socket, const char* suffix) {
  return UniqueFd(open((socket.string() + suffix).c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600));
}

// The command that starts a daemon writes this file: a `BuildRecord`, then the programs' folder.
fs::path BuildRecordPath(const fs::path& socket) { return socket.string() + ".build"; }

// Each daemon makes the socket file anew, so a record that an earlier one left does not match.
std::string BuildRecord(const fs::path& socket, const std::string& build_id) {
  struct stat status{};
  stat(socket.c_str(), &status);
  return absl::StrCat(status.st_ino, " ", status.st_mtim.tv_sec, " ", status.st_mtim.tv_nsec, " ",
                      build_id, "\n");
}

// Whether a daemon is listening that is of the same build as the programs in `folder`.
bool RunsBuildOf(const fs::path& socket, const fs::path& folder) {
  if (!IsListening(socket)) return false;
  const std::optional<std::string> build_id = DaemonBuildId(folder);
  // A command that is installed without a daemon has none to put in the running one's place.
  if (!build_id) return true;
  const std::string expected = BuildRecord(socket, *build_id);
  const std::string record = ReadWholeFile(BuildRecordPath(socket)).value_or("");
  if (!record.starts_with(expected)) return false;
  // A daemon from another copy starts its workers from that copy, which may have changed or gone.
  const fs::path its_folder = record.substr(expected.size());
  return its_folder == folder || DaemonBuildId(its_folder) == build_id;
}

// The wait is limited, since a command may follow a job for hours. Such a command reconnects.
void AwaitOtherCommands(int usage_lock) {
  const auto deadline = Clock::now() + kOtherCommandsTimeout;
  while (flock(usage_lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         Clock::now() < deadline)
    std::this_thread::sleep_for(kPollInterval);
}

// Returns 0 if no process listens, or if it is in a PID namespace that this one cannot see.
pid_t ListenerOf(const fs::path& path) {
  const sockaddr_un address = UnixAddress(path);
  const UniqueFd probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0)
    getsockopt(probe.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

// A daemon holds its store until it exits, which is some time after it has stopped listening.
// Returns false if it still runs at the time limit.
bool AwaitExit(pid_t pid, const fs::path& socket) {
  const UniqueFd process(syscall(SYS_pidfd_open, pid, 0));
  pollfd exited{.fd = process.get(), .events = POLLIN};
  for (const auto deadline = Clock::now() + kStopTimeout; Clock::now() < deadline;) {
    if (poll(&exited, 1, kPollInterval.count()) > 0) return true;
    // Without a pidfd only the socket tells, and `Start` retries until the store is free.
    if (!process.valid() && !IsListening(socket)) return true;
  }
  return false;
}

// On SIGTERM a daemon finishes the calls that it has taken. Unlike an RPC, that needs no token.
absl::Status Terminate(const fs::path& socket) {
  if (const pid_t pid = ListenerOf(socket); pid > 0) {
    kill(pid, SIGTERM);
    AwaitExit(pid, socket);
  }
  if (!IsListening(socket)) return absl::OkStatus();
  return absl::UnavailableError(
      "the local daemon is of another build, and did not stop; run \"shadercache stop\", or end "
      "its process");
}

}  // namespace

absl::StatusOr<std::string> FindLocalDaemon() {
  ASSIGN_OR_RETURN(const fs::path socket, SocketPath());
  if (!IsListening(socket)) return absl::NotFoundError("no local daemon is running");
  return "unix:" + socket.string();
}

absl::Status StopAndWait(const std::string& address, absl::FunctionRef<absl::Status()> stop) {
  const std::string socket(absl::StripPrefix(address, "unix:"));
  const pid_t pid = address.starts_with("unix:") ? ListenerOf(socket) : 0;
  RETURN_IF_ERROR(stop());
  if (pid == 0 || AwaitExit(pid, socket)) return absl::OkStatus();
  return absl::DeadlineExceededError(
      absl::StrCat("the daemon was told to stop, but its process ", pid, " is still running"));
}

absl::StatusOr<LocalDaemon> EnsureLocalDaemon(
    const std::vector<launcher::LocalCompiler>& compilers) {
  ASSIGN_OR_RETURN(const fs::path socket, SocketPath());
  const fs::path folder = SiblingProgram("shadercached").parent_path();
  LocalDaemon daemon{"unix:" + socket.string(), OpenLockFile(socket, ".users")};
  const int usage_lock = daemon.usage_lock.get();
  flock(usage_lock, LOCK_SH);
  // The list comes first, since it changes only while no daemon is listening.
  const auto is_ready = [&] { return AreListed(compilers) && RunsBuildOf(socket, folder); };
  if (is_ready()) return daemon;
  flock(usage_lock, LOCK_UN);

  // A parallel build starts many commands at once, and only the first may start a daemon.
  const UniqueFd start_lock = OpenLockFile(socket, ".lock");
  flock(start_lock.get(), LOCK_EX);
  if (!is_ready()) {
    if (IsListening(socket)) {
      AwaitOtherCommands(usage_lock);
      RETURN_IF_ERROR(Terminate(socket));
    }
    // The id is read first, so that an upgrade during the start is noticed by the next command.
    const std::string build_id = DaemonBuildId(folder).value_or("");
    RETURN_IF_ERROR(Start(socket, AddToList(compilers)));
    std::ofstream(BuildRecordPath(socket)) << BuildRecord(socket, build_id) << folder.native();
  }
  flock(usage_lock, LOCK_SH);
  return daemon;
}

}  // namespace shadercache::cli

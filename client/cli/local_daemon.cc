#include "client/cli/local_daemon.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstring>
#include <fstream>
#include <thread>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "base/child_process.h"
#include "base/status_macros.h"
#include "base/unix_socket.h"
#include "base/user_directories.h"
#include "proto/identity/digest.h"

namespace shadercache::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr char kIdleSeconds[] = "900";
constexpr std::chrono::seconds kStartTimeout(60);

// Not in the cache folder, whose path may be too long for a socket, or on a network disk.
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

absl::StatusOr<pid_t> Spawn(const fs::path& socket, const fs::path& log) {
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
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  // It must hold none of a build system's pipes, or that would wait for it to exit.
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

absl::Status Start(const fs::path& socket) {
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
      ASSIGN_OR_RETURN(pid, Spawn(socket, log));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    if (IsListening(socket)) return absl::OkStatus();
    if (waitpid(pid, nullptr, WNOHANG) == 0) continue;
    // The last daemon may still be on its way out.
    if (!absl::StrContains(LastLine(log), "in use by another daemon")) break;
    pid = 0;
  }
  return absl::UnavailableError(
      absl::StrCat("the local daemon did not start: ", LastLine(log), " (see ", log.string(), ")"));
}

}  // namespace

absl::StatusOr<std::string> FindLocalDaemon() {
  ASSIGN_OR_RETURN(const fs::path socket, SocketPath());
  if (!IsListening(socket)) return absl::NotFoundError("no local daemon is running");
  return "unix:" + socket.string();
}

absl::StatusOr<std::string> EnsureLocalDaemon() {
  ASSIGN_OR_RETURN(const fs::path socket, SocketPath());
  if (!IsListening(socket)) {
    // A parallel build starts many of us at once.
    const UniqueFd lock(
        open((socket.string() + ".lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600));
    flock(lock.get(), LOCK_EX);
    if (!IsListening(socket)) RETURN_IF_ERROR(Start(socket));
  }
  return "unix:" + socket.string();
}

}  // namespace shadercache::cli

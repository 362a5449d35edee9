#include "client/launcher/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "base/unique_fd.h"
#include "client/cli/text.h"
#include "storage/platform.h"

namespace shadercache::launcher {

std::filesystem::path OwnProgram() {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown);
}

bool IsProgram(const std::filesystem::path& path) {
  return access(path.c_str(), X_OK) == 0 && platform::IsFile(path);
}

std::string OutputOf(const std::filesystem::path& program, const std::string& argument) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const UniqueFd reader(ends[0]);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&files, ends[1], stream);
  const std::array<const char*, 3> argv = {program.c_str(), argument.c_str()};
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, argv[0], &files, nullptr, const_cast<char**>(argv.data()), environ);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  if (error != 0) return "";
  std::string output;
  std::array<char, 1024> piece{};
  for (ssize_t size = 0; (size = read(reader.get(), piece.data(), piece.size())) > 0;)
    output.append(piece.data(), size);
  waitpid(pid, nullptr, 0);
  return output;
}

int RunInPlace(const std::filesystem::path& program, const std::vector<std::string>& arguments) {
  std::vector<const char*> argv = cli::Pointers(arguments);
  argv.insert(argv.begin(), program.c_str());
  argv.push_back(nullptr);
  // Unlike execv, this runs a script that has no #! line, as a shell does.
  execvp(argv[0], const_cast<char**>(argv.data()));
  cli::PrintError("cannot run " + program.string() + ": " + std::strerror(errno));
  return kExitCannotRun;
}

}  // namespace shadercache::launcher

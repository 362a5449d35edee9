#include "test/support/programs.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

namespace shadercache::testing {

std::vector<nlohmann::json> Exit::Lines() const {
  std::vector<nlohmann::json> lines;
  std::istringstream text(out);
  for (std::string line; std::getline(text, line);) lines.push_back(nlohmann::json::parse(line));
  return lines;
}

nlohmann::json Exit::Line() const {
  const std::vector<nlohmann::json> lines = Lines();
  if (lines.size() != 1) throw std::runtime_error("expected one line, not: " + out + err);
  return lines.front();
}

Process::Process(const Words& command) {
  std::vector<char*> argv;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  const std::string out = WriteFile(folder_ / "out", "");
  const std::string err = WriteFile(folder_ / "err", "");
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out.c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err.c_str(), O_WRONLY | O_APPEND, 0);
  const int error = posix_spawnp(&pid_, argv[0], &files, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::runtime_error("cannot start " + command[0]);
}

Process::~Process() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::running() const {
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
}

Exit Process::Wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err()};
}

std::vector<pid_t> ChildrenOf(pid_t parent) {
  std::vector<pid_t> children;
  for (const fs::path& folder : fs::directory_iterator("/proc")) {
    std::string stat;
    std::getline(std::ifstream(folder / "stat"), stat);
    // After the name, which may hold anything, come the state and the parent.
    std::istringstream fields(stat.substr(stat.rfind(')') + 1));
    char state = 0;
    pid_t its_parent = 0;
    if (fields >> state >> its_parent && its_parent == parent) children.push_back(std::stoi(stat));
  }
  return children;
}

void Await(const std::string& what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error("waited in vain for " + what);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

int Rounds(int usual, int longer) {
  return std::getenv("SHADERCACHE_LONG_TESTS") == nullptr ? usual : longer;
}

void Daemon::Start(Words flags, const Words& launcher) {
  if (std::ranges::count(flags, "--listen") == 0)
    flags.insert(flags.end(), {"--listen", "127.0.0.1:0"});
  flags.insert(flags.begin(), {kDaemon, "--data", data()});
  flags.insert(flags.begin(), launcher.begin(), launcher.end());
  process_ = std::make_unique<Process>(flags);
  Await("the daemon", [&] { return process_->out().ends_with('\n') || !process_->running(); });
  std::string ready;
  std::istringstream(process_->out()) >> ready >> address_ >> http_address_;
  if (ready != "ready" || !address_.starts_with("grpc=") || !http_address_.starts_with("http=")) {
    throw std::runtime_error("the daemon did not start: " + process_->out() + process_->err());
  }
  address_.erase(0, address_.find('=') + 1);
  http_address_.erase(0, http_address_.find('=') + 1);
}

Exit Daemon::Stop(int signal) {
  kill(process_->pid(), signal);
  return process_->Wait();
}

Words Daemon::Command(const Words& arguments) const {
  Words command = {kCommand, "--server", address_};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

nlohmann::json Daemon::Json(Words arguments) const {
  arguments.emplace_back("--json");
  const Exit exit = Run(arguments);
  if (exit.out.empty())
    throw std::runtime_error(exit.err + "the daemon logged:\n" + process_->err());
  return exit.Lines().back();
}

int Daemon::CountCached(const std::string& path, Words flags) const {
  flags.insert(flags.begin(), {"prewarm", path, "--dry-run"});
  return Json(flags)["cached"];
}

void Daemon::AwaitChecks() const {
  // Each one that ends gives the rest as long again.
  for (uint64_t left = Stats().smoke_tests_waiting(); left > 0;) {
    const uint64_t before = left;
    Await("the checks", [&] { return (left = Stats().smoke_tests_waiting()) < before; });
  }
}

void Daemon::SignalWorker(int signal) const {
  // Frozen any earlier, it would hold up the daemon's thread that starts it.
  const auto is_worker = [](pid_t child) {
    std::error_code gone;
    return fs::read_symlink("/proc/" + std::to_string(child) + "/exe", gone).filename() ==
           "shadercache-worker";
  };
  Await("the worker", [&] {
    std::vector<pid_t> children = ChildrenOf(process_->pid());
    std::erase_if(children, [&](pid_t child) {
      return getpriority(PRIO_PROCESS, child) != getpriority(PRIO_PROCESS, process_->pid());
    });
    return children.size() == 1 && is_worker(children[0]) && kill(children[0], signal) == 0;
  });
}

v1::Stats Daemon::Stats() const { return AdminClient(address_).Stats().value(); }

}  // namespace shadercache::testing

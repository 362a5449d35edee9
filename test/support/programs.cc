#include "test/support/programs.h"

#include <algorithm>
#include <csignal>
#include <sstream>
#include <thread>

namespace shadercache::testing {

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
  SendSignal(process_->pid(), signal);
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
    // The end of a long queue is far off, and each look costs a connection.
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min<uint64_t>(5 * left, 1000)));
    const uint64_t before = left;
    Await("the checks", [&] { return (left = Stats().smoke_tests_waiting()) < before; });
  }
}

void Daemon::SignalWorker(int signal) const {
  const auto status_of = [](pid_t pid) { return StatusOfProcess("/proc/" + std::to_string(pid)); };
  std::vector<pid_t> children;
  Await("the worker", [&] {
    children = ChildrenOf(process_->pid());
    std::erase_if(children, [&](pid_t child) {
      return status_of(child).niceness != status_of(process_->pid()).niceness;
    });
    // Frozen any earlier, it would hold up the daemon's thread that starts it.
    return children.size() == 1 && status_of(children[0]).name == "shadercache-wor";
  });
  SendSignal(children[0], signal);
}

v1::Stats Daemon::Stats() const { return AdminClient(address_).Stats().value(); }

}  // namespace shadercache::testing

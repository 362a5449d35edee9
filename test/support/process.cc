#include "test/support/process.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>

#include "test/support/await.h"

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

ProcessStatus StatusOfProcess(const fs::path& folder) {
  std::string stat;
  std::getline(std::ifstream(folder / "stat"), stat);
  const size_t start = stat.find('(') + 1;
  // The name may hold anything.
  const size_t end = stat.rfind(')');
  if (end == std::string::npos) return {};
  std::istringstream rest(stat.substr(end + 1));
  const Words fields(std::istream_iterator<std::string>(rest), {});
  return {std::stoi(stat), stat.substr(start, end - start), fields.at(0)[0],
          std::stoi(fields.at(1)), std::stoi(fields.at(16))};
}

std::vector<pid_t> ChildrenOf(pid_t parent) {
  std::vector<pid_t> children;
  for (const fs::path& folder : fs::directory_iterator("/proc")) {
    if (const ProcessStatus status = StatusOfProcess(folder); status.parent == parent)
      children.push_back(status.pid);
  }
  return children;
}

void Freeze(pid_t pid) {
  SendSignal(pid, SIGSTOP);
  Await("its threads to stop", [&] {
    return std::ranges::all_of(fs::directory_iterator("/proc/" + std::to_string(pid) + "/task"),
                               [](const fs::path& thread) {
                                 const ProcessStatus status = StatusOfProcess(thread);
                                 return status.state == 'T' || status.pid == 0;
                               });
  });
}

}  // namespace shadercache::testing

// Wine starts a Linux program, but gives no handle to it. So a shell starts each command, and
// leaves its process id and its status in files.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/win32.h"
#include "test/support/await.h"
#include "test/support/process.h"

// clang-format off
#include <tlhelp32.h>
// clang-format on

namespace shadercache::testing {
namespace {

std::string Quoted(const std::string& word) {
  return "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
}

void StartShell(const std::string& arguments) {
  std::wstring line = ToUtf16("/bin/sh " + arguments);
  STARTUPINFOW startup{sizeof(startup)};
  PROCESS_INFORMATION process{};
  if (!CreateProcessW(LR"(Z:\bin\sh)", line.data(), nullptr, nullptr, FALSE, 0, nullptr, nullptr,
                      &startup, &process))
    throw std::runtime_error("cannot start a shell: " + DescribeError(GetLastError()));
}

std::optional<int> NumberIn(const std::string& path) {
  const std::string text = ReadFile(path);
  return text.ends_with('\n') ? std::optional(std::stoi(text)) : std::nullopt;
}

}  // namespace

Process::Process(const Words& command) {
  // Wine passes on no variable whose name starts with VK_.
  std::string script = "export VK_DRIVER_FILES=$DRIVER_FILES\ncd " + Quoted(folder_.path()) + "\n";
  for (const char* file : {"out", "err", "pid", "status"}) WriteFile(folder_ / file, "");
  for (bool has_wine = false; const std::string& word : command) {
    if (word.ends_with(".exe") && !std::exchange(has_wine, true)) script += "wine ";
    script += Quoted(word) + " ";
  }
  script += ">>out 2>>err </dev/null &\necho $! >>pid\nwait $! 2>/dev/null\necho $? >>status\n";
  StartShell(WriteFile(folder_ / "script", script));
  Await("its start", [&] { return NumberIn(folder_ / "pid").has_value(); });
  pid_ = NumberIn(folder_ / "pid").value();
}

// A test that cannot end what it has started had better stop.
// NOLINTNEXTLINE(bugprone-exception-escape)
Process::~Process() {
  if (pid_ == 0 || !running()) return;
  SendSignal(pid_, SIGKILL);
  Wait();
}

bool Process::running() const { return !NumberIn(folder_ / "status"); }

Exit Process::Wait() {
  Await("its end", [&] { return !running(); });
  pid_ = 0;
  return {NumberIn(folder_ / "status").value(), out(), err()};
}

void SendSignal(pid_t pid, int signal) {
  Execute({"kill", absl::StrCat("-", signal), absl::StrCat(pid)});
}

int CountThreads() {
  const UniqueHandle snapshot(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 thread{sizeof(thread)};
  int count = 0;
  for (BOOL found = Thread32First(snapshot.get(), &thread); found;
       found = Thread32Next(snapshot.get(), &thread))
    count += thread.th32OwnerProcessID == GetCurrentProcessId() ? 1 : 0;
  return count;
}

}  // namespace shadercache::testing

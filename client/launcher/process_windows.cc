#include "client/launcher/process.h"

#include <array>

#include "base/win32.h"
#include "client/cli/text.h"
#include "client/launcher/response_file.h"
#include "storage/platform.h"

namespace shadercache::launcher {
namespace {

// It ends with this process, as it would if a build system had started it and killed it.
UniqueHandle StartProgram(const std::filesystem::path& program, std::vector<std::string> words,
                          HANDLE input, HANDLE output, HANDLE errors) {
  words.insert(words.begin(), program.string());
  std::wstring line = ToUtf16(JoinForWindows(words));
  STARTUPINFOW startup{.cb = sizeof(startup),
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdInput = input,
                       .hStdOutput = output,
                       .hStdError = errors};
  PROCESS_INFORMATION process{};
  if (!CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr,
                      &startup, &process))
    return nullptr;
  CloseHandle(process.hThread);
  // The handle stays open until this process ends.
  HANDLE job = CreateJobObjectW(nullptr, nullptr);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof(limits));
  AssignProcessToJobObject(job, process.hProcess);
  return UniqueHandle(process.hProcess);
}

}  // namespace

std::filesystem::path OwnProgram() {
  return FilledText(
      [](wchar_t* text, DWORD room) { return GetModuleFileNameW(nullptr, text, room); });
}

bool IsProgram(const std::filesystem::path& path) { return platform::IsFile(path); }

std::string OutputOf(const std::filesystem::path& program, const std::string& argument) {
  SECURITY_ATTRIBUTES inherited{.nLength = sizeof(inherited), .bInheritHandle = TRUE};
  HANDLE read_end = nullptr;
  HANDLE write_end = nullptr;
  if (!CreatePipe(&read_end, &write_end, &inherited, 0)) return "";
  const UniqueHandle reader(read_end);
  const UniqueHandle process = StartProgram(program, {argument}, nullptr, write_end, write_end);
  CloseHandle(write_end);
  std::string output;
  std::array<char, 1024> piece{};
  for (DWORD size = 0; ReadFile(read_end, piece.data(), piece.size(), &size, nullptr);)
    output.append(piece.data(), size);
  return output;
}

int RunInPlace(const std::filesystem::path& program, const std::vector<std::string>& arguments) {
  const UniqueHandle process =
      StartProgram(program, arguments, GetStdHandle(STD_INPUT_HANDLE),
                   GetStdHandle(STD_OUTPUT_HANDLE), GetStdHandle(STD_ERROR_HANDLE));
  if (process == nullptr) {
    const std::string cause = DescribeError(GetLastError());
    cli::PrintError("cannot run " + program.string() + ": " + cause);
    return kExitCannotRun;
  }
  DWORD status = kExitCannotRun;
  WaitForSingleObject(process.get(), INFINITE);
  GetExitCodeProcess(process.get(), &status);
  return static_cast<int>(status);
}

}  // namespace shadercache::launcher

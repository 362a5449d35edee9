#include "client/launcher/uncached_counts.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "client/rpc/retry.h"
#include "client/source/text_file.h"
#include "storage/platform.h"

namespace shadercache::launcher {
namespace {

namespace fs = std::filesystem;

constexpr Method<v1::ReportUncachedRequest, v1::ReportUncachedResponse> kReportUncached{
    "/shadercache.v1.ShaderCache/ReportUncached"};
// A machine that never reaches a daemon stops counting at some 200,000 commands.
constexpr uintmax_t kMaxCountFileBytes = 4 << 20;

// It has a line for each command, since appending needs no lock.
fs::path CountFile() { return platform::CacheDirectory() / "uncached"; }

void AppendToCountFile(const std::string& lines) {
  const std::optional<platform::FileInfo> info = platform::InfoOf(CountFile());
  if (info && info->bytes > kMaxCountFileBytes) return;
  if (!info) std::ignore = platform::MakeFolder(CountFile().parent_path());
  if (const platform::File file = platform::OpenFileToAppend(CountFile()))
    std::fwrite(lines.data(), 1, lines.size(), file.get());
}

std::map<std::string, uint32_t> CountLines(const std::string& lines) {
  std::map<std::string, uint32_t> counts;
  for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty()))
    ++counts[Name(command::UncachedNamed(std::string(line)))];
  return counts;
}

}  // namespace

void CountUncached(command::Uncached reason) {
  AppendToCountFile(absl::StrCat(Name(reason), "\n"));
}

std::map<std::string, uint32_t> UnreportedCounts() {
  return CountLines(source::ReadFile(CountFile()).value_or(""));
}

absl::Status ReportUncached(const Connection& connection, Deadline deadline) {
  if (!platform::IsFile(CountFile())) return absl::OkStatus();
  RETURN_IF_ERROR(connection.Connect(deadline));
  // Only one process gets the file, so nothing counts twice.
  const fs::path taken = CountFile() += absl::StrCat(".", absl::Hex(RandomBits()));
  if (platform::MoveOver(CountFile(), taken, /*patience=*/{})) return absl::OkStatus();
  const std::string lines = source::ReadFile(taken).value_or("");
  platform::Remove(taken);
  v1::ReportUncachedRequest request;
  for (const auto& [reason, count] : CountLines(lines)) (*request.mutable_counts())[reason] = count;
  absl::Status sent = connection.Ask(kReportUncached, request, {.deadline = deadline}).status();
  if (!sent.ok()) AppendToCountFile(lines);
  return sent;
}

}  // namespace shadercache::launcher

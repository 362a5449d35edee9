#include "client/cli/outage_note.h"

#include "client/cli/files.h"
#include "client/source/text_file.h"
#include "storage/platform.h"

namespace shadercache::cli {
namespace {

constexpr std::chrono::minutes kOutageNoteLifetime(1);

std::filesystem::path OutageNotePath() { return platform::CacheDirectory() / "unreachable"; }

}  // namespace

bool IsKnownToBeDown(const std::string& servers) {
  std::error_code absent;
  const auto written = last_write_time(OutageNotePath(), absent);
  return !absent &&
         abs(std::filesystem::file_time_type::clock::now() - written) < kOutageNoteLifetime &&
         source::ReadFile(OutageNotePath()).value_or("") == servers;
}

// Without the note each command only waits longer.
void NoteOutage(const std::string& servers) {
  WriteAtomically(OutageNotePath(), servers).IgnoreError();
}

void ForgetOutage() {
  std::error_code absent;
  remove(OutageNotePath(), absent);
}

}  // namespace shadercache::cli

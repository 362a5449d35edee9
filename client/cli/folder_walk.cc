#include "client/cli/folder_walk.h"

#include <algorithm>
#include <set>
#include <vector>

#include "base/status_macros.h"
#include "client/cli/file_system.h"
#include "storage/platform.h"

namespace shadercache::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kFilesAhead = 64;

absl::Status Walk(const fs::path& folder, const WalkSettings& settings, const VisitEntry& visit,
                  std::set<fs::path>& open_folders) {
  std::error_code error;
  const fs::path real = platform::RealPath(folder);
  if (!open_folders.insert(real).second) return absl::OkStatus();
  // Each entry's name, and whether it is a regular file. Full paths would take ten times the
  // memory.
  std::vector<std::pair<std::string, bool>> names;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator();
       at.increment(error)) {
    std::error_code unknown;
    names.emplace_back(platform::Utf8Of(at->path().filename()), at->is_regular_file(unknown));
  }
  if (error) {
    const absl::Status problem = absl::NotFoundError("cannot list it: " + error.message());
    fs::directory_entry entry;
    entry.assign(folder, error);
    RETURN_IF_ERROR(visit(entry, problem));
  }
  std::ranges::sort(names);
  for (size_t i = 0, ahead = 0; i < names.size(); ++i) {
    for (; settings.reads_ahead && ahead < std::min(i + kFilesAhead, names.size()); ++ahead) {
      if (names[ahead].second) ReadAhead(folder / names[ahead].first);
    }
    fs::directory_entry entry;
    entry.assign(folder / names[i].first, error);
    if (!entry.is_directory(error)) {
      RETURN_IF_ERROR(visit(entry, absl::OkStatus()));
    } else if (!fs::equivalent(entry.path(), settings.skipped, error)) {
      RETURN_IF_ERROR(Walk(entry.path(), settings, visit, open_folders));
    }
  }
  open_folders.erase(real);
  return absl::OkStatus();
}

}  // namespace

bool IsFolder(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

absl::Status WalkFolder(const fs::path& folder, const WalkSettings& settings,
                        const VisitEntry& visit) {
  std::set<fs::path> open_folders;
  return Walk(folder, settings, visit, open_folders);
}

}  // namespace shadercache::cli

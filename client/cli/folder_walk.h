#pragma once

#include <filesystem>
#include <functional>

#include <absl/status/status.h>

namespace shadercache::cli {

bool IsFolder(const std::filesystem::path& path);

/// Called for each file, and for each folder that cannot be listed, with the reason.
using VisitEntry = std::function<absl::Status(const std::filesystem::directory_entry& entry,
                                              const absl::Status& problem)>;

struct WalkSettings {
  /// A folder to leave out.
  std::filesystem::path skipped;
  /// Has the kernel prefetch the next few files, for a caller that reads each file that it visits.
  bool reads_ahead = false;
};

/// Visits everything below `folder` in order of name, until `visit` fails. Follows symbolic links,
/// except those that form a loop. Keeps only one folder's names in memory at each level.
absl::Status WalkFolder(const std::filesystem::path& folder, const WalkSettings& settings,
                        const VisitEntry& visit);

}  // namespace shadercache::cli

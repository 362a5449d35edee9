#pragma once

// Each daemon has its own invalidation log, and so its own folder in the local cache. One cap
// covers them all.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace shadercache::local {

/// The folder for the daemons at these addresses.
std::filesystem::path FolderOfServer(const std::filesystem::path& cache,
                                     const std::string& addresses);

std::filesystem::path SegmentPath(const std::filesystem::path& folder, uint64_t number);
/// The newest first.
std::vector<uint64_t> SegmentNumbers(const std::filesystem::path& folder, std::error_code& error);

/// The cap that was last recorded for `own` and the folders beside it.
std::optional<uint64_t> RecordedCap(const std::filesystem::path& own);
/// The caller must hold the lock of `own`.
void RecordCap(const std::filesystem::path& own, uint64_t bytes);

/// Deletes the segments that were written longest ago, in `own` and beside it, until the rest have
/// at most that size. A folder loses its segments in the order of their numbers.
void EvictSegments(const std::filesystem::path& own, uint64_t bytes);

}  // namespace shadercache::local

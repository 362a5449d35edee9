#pragma once

// Each daemon has its own invalidation log, and so its own folder in the local cache. One cap
// covers them all.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace shadercache::local {

inline constexpr char kSegmentExtension[] = ".shaders";

/// The folder for the daemons at these addresses.
std::filesystem::path FolderOfServer(const std::filesystem::path& cache,
                                     const std::string& addresses);

/// The size of the segment that was written last in any server's folder beside `own`.
std::optional<uint64_t> LatestSegmentBytes(const std::filesystem::path& own);

/// Deletes the segments that were written longest ago, in `own` and beside it, until the rest have
/// at most that size.
void ShrinkServerFolders(const std::filesystem::path& own, uint64_t bytes);

}  // namespace shadercache::local

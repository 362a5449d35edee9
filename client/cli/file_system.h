#pragma once

// What the command asks of the file system, where POSIX and Windows differ.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <utility>

#include <absl/status/status.h>

namespace shadercache::cli {

/// A volume, and a file on it.
using FileId = std::pair<uint64_t, uint64_t>;

/// The regular file that writing to `path` would reach, through any links. Empty if there is none.
std::optional<FileId> FileIdOf(const std::filesystem::path& path);

/// Returns once all files below it are on the disk.
absl::Status SyncFolder(const std::filesystem::path& folder);

/// Has the system start to read the file, where it can be asked to.
void ReadAhead(const std::filesystem::path& path);

}  // namespace shadercache::cli

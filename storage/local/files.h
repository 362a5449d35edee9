#pragma once

// Folders of the local cache whose files are written once, by any number of processes.

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "storage/platform.h"

namespace shadercache::local {

struct FileEntry {
  std::chrono::system_clock::time_point written;
  std::filesystem::path path;
  /// 0 for a folder.
  uint64_t bytes;

  friend auto operator<=>(const FileEntry&, const FileEntry&) = default;
};

/// The oldest first. Empty if the folder cannot be read.
std::vector<FileEntry> FilesIn(const std::filesystem::path& folder);

/// Makes the folders that it needs. A reader sees the whole file, or none. Returns whether it is
/// there.
bool WriteWhole(const std::filesystem::path& path, std::string_view bytes);

/// Whether it is what a process left when it ended within `WriteWhole`.
bool IsAbandoned(const FileEntry& file);

}  // namespace shadercache::local

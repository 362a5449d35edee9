#pragma once

#include <filesystem>
#include <string>

#include <absl/status/statusor.h>

namespace shadercache::cli {

/// Refuses a file over the largest blob without reading it. Messages leave out the path.
absl::StatusOr<std::string> ReadInput(const std::filesystem::path& path);

/// Makes the folders that it needs. A reader sees the old file or the whole new one, never a part.
absl::Status WriteAtomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace shadercache::cli

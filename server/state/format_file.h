#pragma once

// The file FORMAT, which keeps a daemon from opening a data folder that it does not understand.

#include <filesystem>

#include <absl/status/statusor.h>

namespace shadercache {

/// The layout that docs/formats.md describes.
inline constexpr int kFormat = 2;
inline constexpr char kFormatFile[] = "FORMAT";

/// 0 if the file is absent or damaged. Returns FailedPrecondition for a later format.
absl::StatusOr<int> ReadFormat(const std::filesystem::path& directory);

/// What the file holds for `kFormat`.
std::string FormatFileContents();

}  // namespace shadercache

#pragma once

// Writes that are on the disk when they return. Failures are Unavailable, with the path and cause.

#include <filesystem>
#include <string_view>

#include <absl/status/status.h>

namespace shadercache {

/// A crash leaves the file as it was or with `bytes`, and never in between.
absl::Status ReplaceDurably(const std::filesystem::path& path, std::string_view bytes);

/// Returns DataLoss unless the file is there and has `size` bytes. After a failure it is cut back.
absl::Status AppendDurably(const std::filesystem::path& path, uint64_t size,
                           std::string_view bytes);

}  // namespace shadercache

#pragma once

#include <filesystem>
#include <string>

#include <absl/status/status.h>

namespace shadercache::cli {

/// What `-o -` stands for, on every system.
inline constexpr char kStandardOutput[] = "/dev/stdout";

/// Makes the folders that it needs. A reader sees the old file or the whole new one, never a part.
absl::Status WriteAtomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace shadercache::cli

#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace shadercache::cli {

/// Identifies the build of the daemon and its helper programs in `folder`, as hex digits. Copies of
/// one build have the same id. Reads one page of each program. Returns nothing if `folder` has no
/// daemon.
std::optional<std::string> DaemonBuildId(const std::filesystem::path& folder);

}  // namespace shadercache::cli

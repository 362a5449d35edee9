#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace shadercache {

/// The folders that hold a spirv-opt, usable or not, among $VULKAN_SDK, the PATH and what set-up
/// installed. In that order, each once.
std::vector<std::string> FindToolchainFolders();

/// The year and number of a release, from a version such as "SPIRV-Tools v2023.1". Later releases
/// compare greater, and all compare greater than none.
std::optional<std::pair<int, int>> ReleaseOf(const std::string& version);

}  // namespace shadercache

#include "server/workers/find_toolchains.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/child_process.h"

namespace shadercache {
namespace {

namespace fs = std::filesystem;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::vector<std::string> FindToolchainFolders() {
  const fs::path sdk = Variable("VULKAN_SDK");
  std::vector<fs::path> places = {sdk / "bin", sdk};
  const std::vector<std::string> path = absl::StrSplit(Variable("PATH"), ':');
  places.insert(places.end(), path.begin(), path.end());
  places.emplace_back(Variable("SHADERCACHE_NEWER_TOOLS"));
  // A daemon in its build folder finds set-up's tools here, even without deploy/env.sh.
  places.push_back(SiblingProgram("../../.tools/conda/bin"));

  std::vector<std::string> folders;
  for (const fs::path& place : places) {
    std::error_code error;
    // What a relative path holds depends on where the daemon was started.
    if (!place.is_absolute() || !fs::exists(place / "spirv-opt", error)) continue;
    const std::string folder = fs::canonical(place, error);
    if (!error && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  }
  return folders;
}

std::optional<std::pair<int, int>> ReleaseOf(const std::string& version) {
  for (const absl::string_view word : absl::StrSplit(version, ' ')) {
    const std::vector<absl::string_view> parts =
        absl::StrSplit(absl::StripPrefix(word, "v"), absl::ByAnyChar(".-,"));
    std::pair<int, int> release;
    if (parts.size() >= 2 && absl::SimpleAtoi(parts[0], &release.first) &&
        absl::SimpleAtoi(parts[1], &release.second)) {
      return release;
    }
  }
  return std::nullopt;
}

}  // namespace shadercache

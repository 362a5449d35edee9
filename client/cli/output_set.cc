#include "client/cli/output_set.h"

#include <sys/stat.h>

#include <algorithm>

#include <absl/strings/str_cat.h>

namespace shadercache::cli {

std::optional<FileId> FileIdOf(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (std::ranges::count(path, "..") == 0) return std::nullopt;
    // "new/../a.frag" leads nowhere now, but to a.frag once writing it has made the folder.
    std::error_code error;
    std::filesystem::path resolved;
    for (const std::filesystem::path& part : std::filesystem::absolute(path, error))
      resolved = std::filesystem::weakly_canonical(resolved / part, error);
    if (stat(resolved.c_str(), &status) != 0) return std::nullopt;
  }
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

void OutputSet::Add(const std::filesystem::path& path, const char* role) {
  if (const std::optional<FileId> id = FileIdOf(path)) outputs_.try_emplace(*id, role, path);
}

std::optional<OverwrittenInput> OutputSet::FindOverwritten(
    std::span<const std::string> inputs) const {
  for (const std::string& input : inputs) {
    const std::optional<FileId> id = FileIdOf(input);
    if (!id || !outputs_.contains(*id)) continue;
    const auto& [role, path] = outputs_.at(*id);
    return OverwrittenInput{
        input, absl::StrCat(role, " ", path,
                            " would replace it, so nothing was written; name another output")};
  }
  return std::nullopt;
}

}  // namespace shadercache::cli

#include "client/cli/output_set.h"

#include <absl/strings/str_cat.h>

namespace shadercache::cli {

void OutputSet::Add(const std::filesystem::path& path, const char* role) {
  if (const std::optional<FileId> id = FileIdOf(path))
    outputs_.try_emplace(*id, role, path.string());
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

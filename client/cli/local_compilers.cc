#include "client/cli/local_compilers.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/user_directories.h"
#include "client/cli/files.h"
#include "client/source/text_file.h"

namespace shadercache::cli {
namespace {

// The daemon reads the files of each as it starts.
constexpr size_t kMostListedCompilers = 8;

// It has a line for each, the latest first.
std::filesystem::path CompilerListPath() { return UserCacheDirectory() / "local-compilers"; }

std::string ListLineOf(const launcher::LocalCompiler& compiler) {
  return absl::StrCat(compiler.stamp, "\t", compiler.identity, "\t", compiler.path, "\n");
}

}  // namespace

bool AreListed(std::span<const launcher::LocalCompiler> compilers) {
  const std::string list =
      compilers.empty() ? "" : source::ReadFile(CompilerListPath()).value_or("");
  return std::ranges::all_of(compilers, [&](const launcher::LocalCompiler& compiler) {
    // Its path is left out, since links give one compiler many.
    return absl::StrContains(list, absl::StrCat(compiler.stamp, "\t", compiler.identity, "\t"));
  });
}

std::vector<std::string> AddToList(std::span<const launcher::LocalCompiler> compilers) {
  std::vector<launcher::LocalCompiler> all(compilers.begin(), compilers.end());
  for (const absl::string_view line :
       absl::StrSplit(source::ReadFile(CompilerListPath()).value_or(""), '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits('\t', 2));
    const auto replaces = [&](const launcher::LocalCompiler& other) {
      return other.identity == fields[1] || other.path == fields[2];
    };
    std::error_code absent;
    if (fields.size() == 3 && all.size() < kMostListedCompilers &&
        std::ranges::none_of(all, replaces) && std::filesystem::exists(fields[2], absent))
      all.push_back({.path = fields[2], .identity = fields[1], .stamp = fields[0]});
  }
  std::string list;
  std::vector<std::string> paths;
  for (const launcher::LocalCompiler& compiler : all) {
    list += ListLineOf(compiler);
    paths.push_back(compiler.path);
  }
  if (!compilers.empty()) WriteAtomically(CompilerListPath(), list).IgnoreError();
  return paths;
}

}  // namespace shadercache::cli

#include "client/cli/local_compilers.h"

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

std::vector<launcher::LocalCompiler> ReadList() {
  std::vector<launcher::LocalCompiler> listed;
  for (const absl::string_view line :
       absl::StrSplit(source::ReadFile(CompilerListPath()).value_or(""), '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits('\t', 2));
    if (fields.size() == 3)
      listed.push_back({.path = fields[2], .identity = fields[1], .stamp = fields[0]});
  }
  return listed;
}

// Links give one compiler many paths, and checkouts that each hold it give it many copies.
bool CanStandIn(const launcher::LocalCompiler& listed, const launcher::LocalCompiler& wanted) {
  if (!IsCopyOf(listed, wanted)) return false;
  if (listed.stamp == wanted.stamp) return true;
  const absl::StatusOr<launcher::LocalCompiler> now = launcher::Identify(listed.path);
  return now.ok() && now->stamp == listed.stamp;
}

}  // namespace

bool AreListed(std::span<const launcher::LocalCompiler> compilers) {
  return std::ranges::all_of(compilers, [](const launcher::LocalCompiler& wanted) {
    return std::ranges::any_of(ReadList(),
                               [&](const auto& each) { return CanStandIn(each, wanted); });
  });
}

std::vector<std::string> AddToList(std::span<const launcher::LocalCompiler> compilers) {
  std::vector<launcher::LocalCompiler> all(compilers.begin(), compilers.end());
  for (const launcher::LocalCompiler& listed : ReadList()) {
    const auto replaces = [&](const launcher::LocalCompiler& other) {
      return other.identity == listed.identity || other.path == listed.path;
    };
    std::error_code absent;
    if (all.size() < kMostListedCompilers && std::ranges::none_of(all, replaces) &&
        std::filesystem::exists(listed.path, absent))
      all.push_back(listed);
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

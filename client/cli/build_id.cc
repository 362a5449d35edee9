#include "client/cli/build_id.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <absl/strings/str_cat.h>

#include "base/unique_fd.h"
#include "proto/identity/digest.h"

namespace shadercache::cli {
namespace {

// A program's first page holds its GNU build id, which the linker computes over all its contents.
std::optional<std::string> SizeAndFirstPage(const std::filesystem::path& program) {
  const UniqueFd file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  std::string page(4096, '\0');
  if (!file.valid() || fstat(file.get(), &status) != 0 ||
      read(file.get(), page.data(), page.size()) < 0) {
    return std::nullopt;
  }
  return absl::StrCat(status.st_size, page);
}

}  // namespace

std::optional<std::string> DaemonBuildId(const std::filesystem::path& folder) {
  std::optional<std::string> parts = SizeAndFirstPage(folder / "shadercached");
  if (!parts) return std::nullopt;
  for (const char* name : {"shadercache-worker", "shadercache-optimiser", "shadercache-front-end",
                           "shadercache-pipeline-builder"})
    *parts += SizeAndFirstPage(folder / name).value_or("absent");
  return Digest::Of(*parts).hex();
}

}  // namespace shadercache::cli

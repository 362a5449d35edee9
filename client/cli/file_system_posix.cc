#include "client/cli/file_system.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"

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

absl::Status SyncFolder(const std::filesystem::path& folder) { return SyncFileSystemOf(folder); }

void ReadAhead(const std::filesystem::path& path) {
  // Enough for most shaders, without reading much of large files that are not shaders.
  constexpr off_t kBytes = 32 << 10;
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.valid()) posix_fadvise(file.get(), 0, kBytes, POSIX_FADV_WILLNEED);
}

}  // namespace shadercache::cli

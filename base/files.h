#pragma once

#include <fcntl.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <absl/status/statusor.h>

#include "base/unique_fd.h"

namespace shadercache {

/// For files of a size that their owner controls. Returns NotFound, with the path and the cause.
inline absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path) {
  errno = 0;
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  // Copying nothing counts as a failure, even from an empty file.
  if (bytes.fail() && errno != 0)
    return absl::NotFoundError("cannot read " + path.string() + ": " + std::strerror(errno));
  return std::move(bytes).str();
}

/// Returns once all that was written there is on the disk.
inline absl::Status SyncFileSystemOf(const std::filesystem::path& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (fd.valid() && syncfs(fd.get()) == 0) return absl::OkStatus();
  return absl::UnavailableError("cannot write " + path.string() + ": " + std::strerror(errno));
}

}  // namespace shadercache

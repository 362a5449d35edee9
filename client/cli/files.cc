#include "client/cli/files.h"

#include <fcntl.h>

#include <atomic>
#include <cstring>
#include <fstream>

#include <absl/strings/str_cat.h>

#include "proto/process/unique_fd.h"
#include "proto/size_limits.h"

namespace shadercache::cli {
namespace {

namespace fs = std::filesystem;

absl::Status TooLarge() {
  return absl::InvalidArgumentError(
      "the file is over the limit of 64 MiB; if it is a shader, build it without debug "
      "information");
}

std::error_code Write(const fs::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  return file ? std::error_code() : std::error_code(errno, std::generic_category());
}

std::error_code Replace(const fs::path& path, std::string_view bytes) {
  static std::atomic<uint64_t> count = 0;
  const fs::path temporary =
      path.parent_path() / absl::StrCat(".shadercache-", getpid(), "-", ++count);
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (!error) error = Write(temporary, bytes);
  if (!error) fs::rename(temporary, path, error);
  if (std::error_code ignored; error) fs::remove(temporary, ignored);
  return error;
}

}  // namespace

absl::StatusOr<std::string> ReadInput(const fs::path& path) {
  const auto unreadable = [] {
    return absl::NotFoundError(absl::StrCat("cannot read it: ", std::strerror(errno)));
  };
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return unreadable();
  // A pipe has no size, so the limit is checked again while reading.
  if (std::error_code no_size; fs::file_size(path, no_size) > kMaxBlobBytes && !no_size)
    return TooLarge();
  std::string bytes;
  for (char buffer[1 << 16]; bytes.size() <= kMaxBlobBytes;) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(file.get(), buffer, sizeof(buffer)));
    if (got < 0) return unreadable();
    if (got == 0) return bytes;
    bytes.append(buffer, got);
  }
  return TooLarge();
}

absl::Status WriteAtomically(const fs::path& path, std::string_view bytes) {
  std::error_code error;
  if (fs::is_other(path, error)) {
    // A rename would put a plain file in place of /dev/null or a pipe.
    error = Write(path, bytes);
  } else {
    error = Replace(fs::is_symlink(path, error) ? fs::weakly_canonical(path, error) : path, bytes);
  }
  if (!error) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("cannot write ", path.string(), ": ", error.message()));
}

}  // namespace shadercache::cli

#include "client/cli/files.h"

#include <iostream>

#include <absl/strings/str_cat.h>

#include "client/rpc/retry.h"
#include "storage/platform.h"

namespace shadercache::cli {
namespace {

namespace fs = std::filesystem;

// A virus scanner, an indexer or an editor usually lets go of a file within this time.
constexpr std::chrono::seconds kPatienceWithLockedFile(2);

std::error_code Replace(const fs::path& path, std::string_view bytes) {
  const fs::path temporary =
      path.parent_path() / absl::StrCat(".shadercache-", absl::Hex(RandomBits()));
  std::error_code error = platform::WriteFile(temporary, bytes);
  if (error && path.has_parent_path()) {
    error = platform::MakeFolder(path.parent_path());
    if (!error) error = platform::WriteFile(temporary, bytes);
  }
  if (!error) error = platform::MoveOver(temporary, path, kPatienceWithLockedFile);
  if (error) platform::Remove(temporary);
  return error;
}

}  // namespace

absl::Status WriteAtomically(const fs::path& path, std::string_view bytes) {
  std::error_code error;
  if (path == kStandardOutput) {
    if (!(std::cout << bytes << std::flush)) error.assign(errno, std::generic_category());
  } else if (platform::IsDevice(path)) {
    // A rename would put a plain file in place of /dev/null or a pipe.
    error = platform::WriteFile(path, bytes);
  } else {
    error = Replace(fs::is_symlink(path, error) ? fs::weakly_canonical(path, error) : path, bytes);
  }
  if (!error) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("cannot write ", path.string(), ": ", error.message()));
}

}  // namespace shadercache::cli

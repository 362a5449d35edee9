#include "storage/durable_file.h"

#include <fcntl.h>

#include <cstring>

#include <absl/strings/str_cat.h>

#include "base/unique_fd.h"

namespace shadercache {
namespace {

absl::Status CannotWrite(const std::filesystem::path& path) {
  return absl::UnavailableError(
      absl::StrCat("cannot write ", path.string(), ": ", std::strerror(errno)));
}

bool WriteAndSync(const UniqueFd& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return fdatasync(file.get()) == 0;
}

}  // namespace

absl::Status ReplaceDurably(const std::filesystem::path& path, std::string_view bytes) {
  const std::string partial = path.string() + ".partial";
  const UniqueFd file(open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file.valid() || !WriteAndSync(file, bytes) || rename(partial.c_str(), path.c_str()) != 0) {
    absl::Status failure = CannotWrite(path);
    unlink(partial.c_str());
    return failure;
  }
  const UniqueFd folder(open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  return folder.valid() && fsync(folder.get()) == 0 ? absl::OkStatus() : CannotWrite(path);
}

absl::Status AppendDurably(const std::filesystem::path& path, uint64_t size,
                           std::string_view bytes) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file.valid() && errno != ENOENT) return CannotWrite(path);
  if (lseek(file.get(), 0, SEEK_END) != static_cast<off_t>(size))
    return absl::DataLossError(path.filename().string() + " was removed or changed in size");
  if (WriteAndSync(file, bytes)) return absl::OkStatus();
  absl::Status failure = CannotWrite(path);
  return ftruncate(file.get(), size) == 0 ? failure : CannotWrite(path);
}

}  // namespace shadercache

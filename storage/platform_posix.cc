#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "base/user_directories.h"
#include "storage/platform.h"

namespace shadercache::platform {

namespace fs = std::filesystem;

std::unique_ptr<MappedFile> MappedFile::Open(const fs::path& path, Access access) {
  const bool writes = access == Access::kReadAndWrite;
  std::unique_ptr<MappedFile> file(new MappedFile);
  file->handle_ = open(path.c_str(), (writes ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
  struct stat status{};
  if (file->handle_ < 0 || fstat(file->handle_, &status) != 0 ||
      !std::in_range<size_t>(status.st_size))
    return nullptr;
  void* const start = mmap(nullptr, status.st_size, PROT_READ | (writes ? PROT_WRITE : 0),
                           MAP_SHARED, file->handle_, 0);
  if (start == MAP_FAILED) return nullptr;
  file->start_ = static_cast<char*>(start);
  file->size_ = status.st_size;
  return file;
}

MappedFile::~MappedFile() {
  if (start_ != nullptr) munmap(start_, size_);
  if (handle_ >= 0) close(handle_);
}

bool MappedFile::Write(uint64_t offset, std::string_view data) {
  return pwrite(handle_, data.data(), data.size(), offset) == static_cast<ssize_t>(data.size());
}

bool MappedFile::Flush(size_t size) { return msync(start_, size, MS_SYNC) == 0; }

FileLock::Outcome FileLock::TryAcquire(const fs::path& path) {
  if (handle_ < 0) handle_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (handle_ < 0) return Outcome::kFailed;
  if (flock(handle_, LOCK_EX | LOCK_NB) == 0) return Outcome::kHeld;
  return errno == EWOULDBLOCK ? Outcome::kBusy : Outcome::kFailed;
}

FileLock::~FileLock() {
  if (handle_ < 0) return;
  // Closing would not be enough if the engine has forked meanwhile.
  flock(handle_, LOCK_UN);
  close(handle_);
}

fs::path CacheDirectory() { return UserCacheDirectory(); }

File OpenFile(const fs::path& path, bool writes) {
  return Unbuffered(std::fopen(path.c_str(), writes ? "wbe" : "rbe"));
}

File OpenFileToAppend(const fs::path& path) { return Unbuffered(std::fopen(path.c_str(), "abe")); }

bool Extend(const fs::path& path, uint64_t bytes) { return truncate(path.c_str(), bytes) == 0; }

fs::path RealPath(const fs::path& path) {
  std::error_code absent;
  return fs::canonical(path, absent);
}

fs::path NameKey(const fs::path& path) { return path; }

fs::path PathFromUtf8(std::string_view text) { return text; }

}  // namespace shadercache::platform

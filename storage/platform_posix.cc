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

namespace {

std::error_code LastError() { return {errno, std::generic_category()}; }

std::error_code UnlessAbsent(std::error_code error) {
  const bool is_absent = error.value() == ENOENT || error.value() == ENOTDIR;
  return is_absent ? std::error_code() : error;
}

}  // namespace

std::error_code MappedFile::Create(const fs::path& path, std::string_view start, uint64_t bytes) {
  if (const std::error_code error = WriteFile(path, start)) return error;
  return truncate(path.c_str(), bytes) == 0 ? std::error_code() : LastError();
}

std::unique_ptr<MappedFile> MappedFile::Open(const fs::path& path, Access access,
                                             std::error_code& error) {
  const auto fail = [&](std::error_code cause) {
    error = UnlessAbsent(cause);
    return nullptr;
  };
  error.clear();
  const bool writes = access == Access::kReadAndWrite;
  std::unique_ptr<MappedFile> file(new MappedFile);
  file->handle_ = open(path.c_str(), (writes ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
  struct stat status{};
  if (file->handle_ < 0 || fstat(file->handle_, &status) != 0) return fail(LastError());
  if (status.st_size == 0) return nullptr;
  if (!std::in_range<size_t>(status.st_size))
    return fail(std::make_error_code(std::errc::file_too_large));
  void* const start = mmap(nullptr, status.st_size, PROT_READ | (writes ? PROT_WRITE : 0),
                           MAP_SHARED, file->handle_, 0);
  if (start == MAP_FAILED) return fail(LastError());
  file->start_ = static_cast<char*>(start);
  file->size_ = status.st_size;
  return file;
}

MappedFile::~MappedFile() {
  if (start_ != nullptr) munmap(start_, size_);
  if (handle_ >= 0) close(handle_);
}

std::error_code MappedFile::Write(uint64_t offset, std::string_view data) {
  const ssize_t written = pwrite(handle_, data.data(), data.size(), offset);
  if (written < 0) return LastError();
  return written == std::ssize(data) ? std::error_code()
                                     : std::make_error_code(std::errc::no_space_on_device);
}

bool MappedFile::Flush(size_t size) { return msync(start_, size, MS_SYNC) == 0; }

FileLock::Outcome FileLock::TryAcquire(const fs::path& path) {
  if (handle_ < 0) handle_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (handle_ >= 0 && flock(handle_, LOCK_EX | LOCK_NB) == 0) return Outcome::kHeld;
  error_ = LastError();
  return error_.value() == EWOULDBLOCK ? Outcome::kBusy : Outcome::kFailed;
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

std::error_code MoveOver(const fs::path& from, const fs::path& to,
                         std::chrono::milliseconds /*patience*/) {
  std::error_code error;
  rename(from, to, error);
  return error;
}

void Remove(const fs::path& path) {
  std::error_code ignored;
  remove(path, ignored);
}

std::error_code MakeFolder(const fs::path& folder) {
  std::error_code error;
  create_directories(folder, error);
  return error;
}

std::vector<std::string> ListFolder(const fs::path& folder, std::error_code& error) {
  std::vector<std::string> names;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator();
       at.increment(error))
    names.push_back(at->path().filename());
  error = UnlessAbsent(error);
  return names;
}

std::optional<FileInfo> InfoOf(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
    return std::nullopt;
  return FileInfo{S_ISDIR(status.st_mode), static_cast<uint64_t>(status.st_size),
                  std::chrono::system_clock::from_time_t(status.st_mtim.tv_sec) +
                      std::chrono::nanoseconds(status.st_mtim.tv_nsec)};
}

bool IsDevice(const fs::path& path) {
  std::error_code absent;
  return is_other(path, absent);
}

bool IsOnNetworkDrive(const fs::path& /*path*/) { return false; }

fs::path Absolute(const fs::path& path) {
  std::error_code error;
  const fs::path full = absolute(path, error);
  return error ? path : full;
}

fs::path RealPath(const fs::path& path) {
  std::error_code absent;
  return fs::canonical(path, absent);
}

fs::path NameKey(const fs::path& path) { return path; }

fs::path PathFromUtf8(std::string_view text) { return text; }

std::string Utf8Of(const fs::path& path) { return path; }

}  // namespace shadercache::platform

#include "storage/platform.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/user_directories.h"
#endif

namespace shadercache::platform {

namespace fs = std::filesystem;

#ifdef _WIN32

namespace {

HANDLE Native(intptr_t handle) { return reinterpret_cast<HANDLE>(handle); }

}  // namespace

std::unique_ptr<MappedFile> MappedFile::Open(const fs::path& path, Access access) {
  const bool writes = access == Access::kReadAndWrite;
  std::unique_ptr<MappedFile> file(new MappedFile);
  const HANDLE handle = CreateFileW(path.c_str(), GENERIC_READ | (writes ? GENERIC_WRITE : 0),
                                    FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                    OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  file->handle_ = reinterpret_cast<intptr_t>(handle);
  LARGE_INTEGER size;
  if (handle == INVALID_HANDLE_VALUE || !GetFileSizeEx(handle, &size)) return nullptr;
  const HANDLE mapping =
      CreateFileMappingW(handle, nullptr, writes ? PAGE_READWRITE : PAGE_READONLY, 0, 0, nullptr);
  if (mapping == nullptr) return nullptr;
  file->start_ =
      static_cast<char*>(MapViewOfFile(mapping, writes ? FILE_MAP_WRITE : FILE_MAP_READ, 0, 0, 0));
  file->size_ = size.QuadPart;
  CloseHandle(mapping);
  return file->start_ == nullptr ? nullptr : std::move(file);
}

MappedFile::~MappedFile() {
  if (start_ != nullptr) UnmapViewOfFile(start_);
  if (handle_ != -1) CloseHandle(Native(handle_));
}

// Windows gives a file its room when it grows, and does not promise that a view sees WriteFile.
bool MappedFile::Write(uint64_t offset, std::string_view data) {
  data.copy(start_ + offset, data.size());
  return true;
}

bool MappedFile::Flush(size_t size) {
  return FlushViewOfFile(start_, size) && FlushFileBuffers(Native(handle_));
}

FileLock::Outcome FileLock::TryAcquire(const fs::path& path) {
  handle_ = reinterpret_cast<intptr_t>(CreateFileW(path.c_str(), GENERIC_WRITE, 0, nullptr,
                                                   OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr));
  if (handle_ != -1) return Outcome::kHeld;
  return GetLastError() == ERROR_SHARING_VIOLATION ? Outcome::kBusy : Outcome::kFailed;
}

FileLock::~FileLock() {
  if (handle_ != -1) CloseHandle(Native(handle_));
}

fs::path CacheDirectory() {
  const wchar_t* const folder = _wgetenv(L"LOCALAPPDATA");
  return fs::path(folder == nullptr ? L"." : folder) / "shadercache";
}

#else

std::unique_ptr<MappedFile> MappedFile::Open(const fs::path& path, Access access) {
  const bool writes = access == Access::kReadAndWrite;
  std::unique_ptr<MappedFile> file(new MappedFile);
  file->handle_ = open(path.c_str(), (writes ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
  struct stat status{};
  if (file->handle_ < 0 || fstat(file->handle_, &status) != 0) return nullptr;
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

#endif

}  // namespace shadercache::platform

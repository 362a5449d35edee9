#include "base/environment.h"
#include "base/win32.h"
#include "storage/platform.h"

namespace shadercache::platform {

namespace fs = std::filesystem;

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
  handle_ =
      reinterpret_cast<intptr_t>(CreateFileW(path.c_str(), GENERIC_WRITE, FILE_SHARE_DELETE,
                                             nullptr, OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr));
  if (handle_ != -1) return Outcome::kHeld;
  return GetLastError() == ERROR_SHARING_VIOLATION ? Outcome::kBusy : Outcome::kFailed;
}

FileLock::~FileLock() {
  if (handle_ != -1) CloseHandle(Native(handle_));
}

fs::path CacheDirectory() {
  const std::string folder = Variable("LOCALAPPDATA");
  std::error_code none;
  // A service may have no profile.
  return (folder.empty() ? fs::temp_directory_path(none) : PathFromUtf8(folder)) / "shadercache";
}

File OpenFile(const fs::path& path, bool writes) {
  return Unbuffered(_wfopen(path.c_str(), writes ? L"wbN" : L"rbN"));
}

File OpenFileToAppend(const fs::path& path) { return Unbuffered(_wfopen(path.c_str(), L"abN")); }

bool Extend(const fs::path& path, uint64_t bytes) {
  const UniqueHandle file = OpenShared(path.c_str(), GENERIC_WRITE);
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(bytes);
  return file && SetFileInformationByHandle(file.get(), FileEndOfFileInfo, &end, sizeof(end));
}

// MinGW's `canonical` follows no link or junction, and loses the server of a UNC path.
fs::path RealPath(const fs::path& path) {
  const UniqueHandle file = OpenShared(path.c_str(), 0);
  if (!file) return {};
  std::wstring real = FilledText([&](wchar_t* text, DWORD room) {
    return GetFinalPathNameByHandleW(file.get(), text, room, FILE_NAME_NORMALIZED);
  });
  if (real.starts_with(LR"(\\?\UNC\)")) return real.erase(2, 6);
  if (real.starts_with(LR"(\\?\)")) return real.substr(4);
  // Some RAM disks and virtual drives cannot tell.
  std::error_code none;
  return fs::absolute(path, none);
}

fs::path NameKey(const fs::path& path) {
  std::wstring name = path.generic_wstring();
  CharUpperBuffW(name.data(), name.size());
  return name;
}

fs::path PathFromUtf8(std::string_view text) { return ToUtf16(text); }

}  // namespace shadercache::platform

#include <algorithm>
#include <bit>

#include "base/environment.h"
#include "base/win32.h"
#include "storage/platform.h"

// clang-format off
#include <winioctl.h>
// clang-format on

namespace shadercache::platform {

namespace fs = std::filesystem;

namespace {

constexpr DWORD kMillisecondsBetweenMoves = 10;

HANDLE Native(intptr_t handle) { return std::bit_cast<HANDLE>(handle); }

std::error_code ErrorCode(DWORD error) { return {static_cast<int>(error), std::system_category()}; }

std::error_code LastError() { return ErrorCode(GetLastError()); }

std::error_code UnlessAbsent(DWORD error) {
  const bool is_absent = error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND ||
                         error == ERROR_INVALID_NAME || error == ERROR_DIRECTORY;
  return is_absent ? std::error_code() : ErrorCode(error);
}

uint64_t Joined(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

// Such a file gets its room only as it is written, so on a full disk a store to its mapping would
// raise EXCEPTION_IN_PAGE_ERROR.
bool IsCompressedOrSparse(const BY_HANDLE_FILE_INFORMATION& info) {
  return (info.dwFileAttributes & (FILE_ATTRIBUTE_COMPRESSED | FILE_ATTRIBUTE_SPARSE_FILE)) != 0;
}

bool Rename(const std::wstring& from, const std::wstring& to) {
  return MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING) != 0;
}

// An open or mapped file cannot be replaced, but can be renamed if its holder allows deleting, as
// the pack reader does. It then goes with its last handle.
bool MoveAsideAndRename(const std::wstring& from, const std::wstring& to) {
  const std::wstring aside = from + L".old";
  if (!Rename(to, aside)) return false;
  if (!Rename(from, to)) {
    Rename(aside, to);
    return false;
  }
  if (!DeleteFileW(aside.c_str())) OpenShared(aside, DELETE, FILE_FLAG_DELETE_ON_CLOSE);
  return true;
}

// `folder` is a system path.
DWORD MakeWithParents(const std::wstring& folder) {
  const auto make = [&]() -> DWORD {
    const DWORD error = CreateDirectoryW(folder.c_str(), nullptr) ? 0 : GetLastError();
    return error == ERROR_ALREADY_EXISTS ? 0 : error;
  };
  const size_t slash = folder.rfind('\\');
  if (const DWORD error = make(); error != ERROR_PATH_NOT_FOUND || slash == std::wstring::npos)
    return error;
  MakeWithParents(folder.substr(0, slash));
  return make();
}

}  // namespace

std::error_code MappedFile::Create(const fs::path& path, std::string_view start, uint64_t bytes) {
  const UniqueHandle file = OpenShared(path, GENERIC_READ | GENERIC_WRITE, 0, CREATE_ALWAYS);
  if (!file) return LastError();
  // A new file is compressed if its folder is. A file system without compression refuses this.
  USHORT format = COMPRESSION_FORMAT_NONE;
  DWORD done = 0;
  DeviceIoControl(file.get(), FSCTL_SET_COMPRESSION, &format, sizeof(format), nullptr, 0, &done,
                  nullptr);
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(bytes);
  BY_HANDLE_FILE_INFORMATION info;
  if (!::WriteFile(file.get(), start.data(), start.size(), &done, nullptr) ||
      !SetFileInformationByHandle(file.get(), FileEndOfFileInfo, &end, sizeof(end)) ||
      !GetFileInformationByHandle(file.get(), &info))
    return LastError();
  return ErrorCode(IsCompressedOrSparse(info) ? ERROR_NOT_SUPPORTED : 0);
}

std::unique_ptr<MappedFile> MappedFile::Open(const fs::path& path, Access access,
                                             std::error_code& error) {
  const auto fail = [&](DWORD cause) {
    error = UnlessAbsent(cause);
    return nullptr;
  };
  error.clear();
  const bool writes = access == Access::kReadAndWrite;
  std::unique_ptr<MappedFile> file(new MappedFile);
  UniqueHandle handle = OpenShared(path, GENERIC_READ | (writes ? GENERIC_WRITE : 0));
  BY_HANDLE_FILE_INFORMATION info;
  if (!handle || !GetFileInformationByHandle(handle.get(), &info)) return fail(GetLastError());
  if (writes && IsCompressedOrSparse(info)) return fail(ERROR_NOT_SUPPORTED);
  file->size_ = Joined(info.nFileSizeHigh, info.nFileSizeLow);
  if (file->size_ == 0) return nullptr;
  const UniqueHandle mapping(CreateFileMappingW(
      handle.get(), nullptr, writes ? PAGE_READWRITE : PAGE_READONLY, 0, 0, nullptr));
  if (!mapping) return fail(GetLastError());
  file->start_ = static_cast<char*>(
      MapViewOfFile(mapping.get(), writes ? FILE_MAP_WRITE : FILE_MAP_READ, 0, 0, 0));
  if (file->start_ == nullptr) return fail(GetLastError());
  file->handle_ = reinterpret_cast<intptr_t>(handle.release());
  return file;
}

MappedFile::~MappedFile() {
  if (start_ != nullptr) UnmapViewOfFile(start_);
  if (handle_ != -1) CloseHandle(Native(handle_));
}

// `Create` has given the file its room, and Windows does not promise that a view sees WriteFile.
std::error_code MappedFile::Write(uint64_t offset, std::string_view data) {
  data.copy(start_ + offset, data.size());
  return {};
}

bool MappedFile::Flush(size_t size) {
  return FlushViewOfFile(start_, size) && FlushFileBuffers(Native(handle_));
}

FileLock::Outcome FileLock::TryAcquire(const fs::path& path) {
  const std::wstring name = SystemPath(path);
  handle_ =
      reinterpret_cast<intptr_t>(CreateFileW(name.c_str(), GENERIC_WRITE, FILE_SHARE_DELETE,
                                             nullptr, OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr));
  if (handle_ != -1) return Outcome::kHeld;
  error_ = LastError();
  return error_.value() == ERROR_SHARING_VIOLATION ? Outcome::kBusy : Outcome::kFailed;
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
  return Unbuffered(_wfopen(SystemPath(path).c_str(), writes ? L"wbN" : L"rbN"));
}

File OpenFileToAppend(const fs::path& path) {
  return Unbuffered(_wfopen(SystemPath(path).c_str(), L"abN"));
}

std::error_code MoveOver(const fs::path& from, const fs::path& to,
                         std::chrono::milliseconds patience) {
  const std::wstring source = SystemPath(from);
  const std::wstring target = SystemPath(to);
  for (const auto deadline = std::chrono::steady_clock::now() + patience;;) {
    if (Rename(source, target)) return {};
    const DWORD error = GetLastError();
    const DWORD attributes = GetFileAttributesW(target.c_str());
    // Perforce keeps a file read-only until it is checked out.
    const bool is_protected =
        attributes != INVALID_FILE_ATTRIBUTES &&
        (attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY)) != 0;
    if (is_protected || (error != ERROR_ACCESS_DENIED && error != ERROR_SHARING_VIOLATION))
      return ErrorCode(error);
    if (MoveAsideAndRename(source, target)) return {};
    if (std::chrono::steady_clock::now() >= deadline) return ErrorCode(ERROR_SHARING_VIOLATION);
    Sleep(kMillisecondsBetweenMoves);
  }
}

void Remove(const fs::path& path) {
  const std::wstring name = SystemPath(path);
  if (!DeleteFileW(name.c_str())) RemoveDirectoryW(name.c_str());
}

std::error_code MakeFolder(const fs::path& folder) {
  return ErrorCode(MakeWithParents(SystemPath(folder)));
}

std::vector<std::string> ListFolder(const fs::path& folder, std::error_code& error) {
  std::vector<std::string> names;
  const std::wstring pattern = SystemPath(folder / "*");
  WIN32_FIND_DATAW found;
  HANDLE search = FindFirstFileW(pattern.c_str(), &found);
  if (search == INVALID_HANDLE_VALUE) {
    error = UnlessAbsent(GetLastError());
    return names;
  }
  do {
    if (std::string name = ToUtf8(found.cFileName); name != "." && name != "..")
      names.push_back(std::move(name));
  } while (FindNextFileW(search, &found));
  error = GetLastError() == ERROR_NO_MORE_FILES ? std::error_code() : LastError();
  FindClose(search);
  return names;
}

std::optional<FileInfo> InfoOf(const fs::path& path) {
  // Opening a pipe would connect to it.
  const UniqueHandle file = IsDevice(path) ? nullptr : OpenShared(path, 0);
  BY_HANDLE_FILE_INFORMATION info;
  if (!file || !GetFileInformationByHandle(file.get(), &info)) return std::nullopt;
  using Ticks = std::chrono::duration<int64_t, std::ratio<1, 10'000'000>>;
  constexpr std::chrono::sys_days kFileTimeEpoch = std::chrono::year(1601) / 1 / 1;
  const FILETIME written = info.ftLastWriteTime;
  // Some file systems give 0, which is out of the clock's range.
  const auto time = kFileTimeEpoch + Ticks(Joined(written.dwHighDateTime, written.dwLowDateTime));
  return FileInfo{(info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0,
                  Joined(info.nFileSizeHigh, info.nFileSizeLow), std::max(time, decltype(time)())};
}

bool IsDevice(const fs::path& path) { return FullPath(path).starts_with(LR"(\\.\)"); }

bool IsOnNetworkDrive(const fs::path& path) {
  std::wstring name = FullPath(path);
  // A link on the way may lead to another drive.
  for (std::wstring above = name; above.size() > 2 && !name.starts_with(LR"(\\)");
       above.erase(above.rfind('\\'))) {
    if (const fs::path real = RealPath(above); !real.empty()) {
      name = real;
      break;
    }
  }
  if (name.starts_with(LR"(\\)")) return !name.starts_with(LR"(\\?\)") && !IsDevice(name);
  return GetDriveTypeW(name.substr(0, 3).c_str()) == DRIVE_REMOTE;
}

fs::path Absolute(const fs::path& path) {
  const std::wstring full = FullPath(path);
  return full.empty() ? path : fs::path(full);
}

// MinGW's `canonical` follows no link or junction, and loses the server of a UNC path.
fs::path RealPath(const fs::path& path) {
  const UniqueHandle file = OpenShared(path, 0);
  if (!file) return {};
  const std::wstring real = FilledText([&](wchar_t* text, DWORD room) {
    return GetFinalPathNameByHandleW(file.get(), text, room, FILE_NAME_NORMALIZED);
  });
  // Some RAM disks and virtual drives cannot tell.
  return real.empty() ? Absolute(path) : fs::path(WithoutLongPathPrefix(real));
}

fs::path NameKey(const fs::path& path) {
  std::wstring name = path.generic_wstring();
  CharUpperBuffW(name.data(), name.size());
  return name;
}

fs::path PathFromUtf8(std::string_view text) { return ToUtf16(text); }

std::string Utf8Of(const fs::path& path) { return ToUtf8(path.native()); }

}  // namespace shadercache::platform

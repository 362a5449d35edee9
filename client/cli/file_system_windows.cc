#include "client/cli/file_system.h"

#include "base/win32.h"

namespace shadercache::cli {
namespace {

// A virus scanner, an indexer or an editor usually lets go of a file within this time.
constexpr int kMoveAttempts = 40;
constexpr DWORD kMillisecondsBetweenMoves = 50;

bool Rename(const std::filesystem::path& from, const std::filesystem::path& to) {
  return MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING) != 0;
}

// An open or mapped file cannot be replaced, but can be renamed if its holder allows deleting, as
// the pack reader does. It then goes with its last handle.
bool MoveAsideAndRename(const std::filesystem::path& from, const std::filesystem::path& to) {
  const std::filesystem::path aside = from.native() + L".old";
  if (!Rename(to, aside)) return false;
  if (!Rename(from, to)) {
    Rename(aside, to);
    return false;
  }
  if (!DeleteFileW(aside.c_str())) OpenShared(aside.c_str(), DELETE, FILE_FLAG_DELETE_ON_CLOSE);
  return true;
}

}  // namespace

std::optional<FileId> FileIdOf(const std::filesystem::path& path) {
  // Opening a pipe would connect to it.
  const UniqueHandle file = IsDevice(path) ? nullptr : OpenShared(path.c_str(), 0);
  BY_HANDLE_FILE_INFORMATION info;
  if (!file || !GetFileInformationByHandle(file.get(), &info) ||
      (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0)
    return std::nullopt;
  return FileId(info.dwVolumeSerialNumber,
                uint64_t{info.nFileIndexHigh} << 32 | info.nFileIndexLow);
}

bool IsDevice(const std::filesystem::path& path) {
  return FilledText([&](wchar_t* text, DWORD room) {
           return GetFullPathNameW(path.c_str(), room, text, nullptr);
         })
      .starts_with(LR"(\\.\)");
}

std::error_code MoveOver(const std::filesystem::path& from, const std::filesystem::path& to) {
  for (int attempt = 0; attempt < kMoveAttempts; ++attempt) {
    if (Rename(from, to)) return {};
    const DWORD error = GetLastError();
    const DWORD attributes = GetFileAttributesW(to.c_str());
    // Perforce keeps a file read-only until it is checked out.
    const bool is_protected =
        attributes != INVALID_FILE_ATTRIBUTES &&
        (attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY)) != 0;
    if (is_protected || (error != ERROR_ACCESS_DENIED && error != ERROR_SHARING_VIOLATION))
      return {static_cast<int>(error), std::system_category()};
    if (MoveAsideAndRename(from, to)) return {};
    Sleep(kMillisecondsBetweenMoves);
  }
  return {ERROR_SHARING_VIOLATION, std::system_category()};
}

absl::Status SyncFolder(const std::filesystem::path& folder) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    const UniqueHandle file = OpenShared(entry.path().c_str(), GENERIC_WRITE);
    if (!file || !FlushFileBuffers(file.get())) {
      const std::string cause = DescribeError(GetLastError());
      return absl::UnavailableError("cannot write " + entry.path().string() + ": " + cause);
    }
  }
  return absl::OkStatus();
}

void ReadAhead(const std::filesystem::path& /*path*/) {}

}  // namespace shadercache::cli

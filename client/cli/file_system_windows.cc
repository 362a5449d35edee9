#include "client/cli/file_system.h"

#include "base/win32.h"
#include "storage/platform.h"

namespace shadercache::cli {

std::optional<FileId> FileIdOf(const std::filesystem::path& path) {
  const UniqueHandle file = platform::IsFile(path) ? OpenShared(path, 0) : nullptr;
  BY_HANDLE_FILE_INFORMATION info;
  if (!file || !GetFileInformationByHandle(file.get(), &info)) return std::nullopt;
  return FileId(info.dwVolumeSerialNumber,
                uint64_t{info.nFileIndexHigh} << 32 | info.nFileIndexLow);
}

absl::Status SyncFolder(const std::filesystem::path& folder) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    const UniqueHandle file = OpenShared(entry.path(), GENERIC_WRITE);
    if (!file || !FlushFileBuffers(file.get())) {
      const std::string cause = DescribeError(GetLastError());
      return absl::UnavailableError("cannot write " + platform::Utf8Of(entry.path()) + ": " +
                                    cause);
    }
  }
  return absl::OkStatus();
}

void ReadAhead(const std::filesystem::path& /*path*/) {}

}  // namespace shadercache::cli

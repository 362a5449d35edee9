#include "storage/local/files.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "storage/random_identity.h"

namespace shadercache::local {
namespace {

constexpr char kUnfinishedExtension[] = ".unfinished";

}  // namespace

std::vector<FileEntry> FilesIn(const std::filesystem::path& folder) {
  std::vector<FileEntry> files;
  for (std::error_code unreadable;
       const std::string& name : platform::ListFolder(folder, unreadable)) {
    std::filesystem::path path = folder / platform::PathFromUtf8(name);
    if (const std::optional<platform::FileInfo> info = platform::InfoOf(path))
      files.push_back({info->written, std::move(path), info->is_folder ? 0 : info->bytes});
  }
  std::ranges::sort(files);
  return files;
}

bool WriteWhole(const std::filesystem::path& path, std::string_view bytes) {
  if (platform::MakeFolder(path.parent_path())) return false;
  const std::filesystem::path draft =
      path.parent_path() / absl::StrCat(RandomIdentity(), kUnfinishedExtension);
  std::error_code error = platform::WriteFile(draft, bytes);
  if (!error) error = platform::MoveOver(draft, path, platform::kPatienceWithScanner);
  if (error) platform::Remove(draft);
  return !error;
}

bool IsAbandoned(const FileEntry& file) {
  return file.path.extension() == kUnfinishedExtension &&
         file.written + std::chrono::hours(1) < std::chrono::system_clock::now();
}

}  // namespace shadercache::local

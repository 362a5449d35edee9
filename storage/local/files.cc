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
  std::error_code error;
  for (std::filesystem::directory_iterator at(folder, error);
       !error && at != std::filesystem::directory_iterator(); at.increment(error)) {
    std::error_code gone;
    const uint64_t bytes = at->is_regular_file(gone) ? at->file_size(gone) : 0;
    if (!gone) files.push_back({at->last_write_time(gone), at->path(), bytes});
  }
  std::ranges::sort(files);
  return files;
}

bool WriteWhole(const std::filesystem::path& path, std::string_view bytes) {
  std::error_code error;
  create_directories(path.parent_path(), error);
  const std::filesystem::path draft =
      path.parent_path() / absl::StrCat(RandomIdentity(), kUnfinishedExtension);
  error = platform::WriteFile(draft, bytes);
  if (!error) rename(draft, path, error);
  if (std::error_code absent; error) remove(draft, absent);
  return !error;
}

bool IsAbandoned(const FileEntry& file) {
  return file.path.extension() == kUnfinishedExtension &&
         file.written + std::chrono::hours(1) < std::filesystem::file_time_type::clock::now();
}

}  // namespace shadercache::local

#include "storage/local/shared_cap.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>

#include "storage/local/segment.h"

namespace shadercache::local {
namespace {

namespace fs = std::filesystem;

constexpr size_t kFolderNameSize = 16;

struct SegmentFile {
  fs::file_time_type written;
  fs::path path;
  uint64_t bytes;

  friend auto operator<=>(const SegmentFile&, const SegmentFile&) = default;
};

// The cache may be in a folder that holds other things too.
bool IsServerFolder(const fs::path& folder) {
  const std::string name = folder.filename().string();
  return name.size() == kFolderNameSize && std::ranges::all_of(name, absl::ascii_isxdigit);
}

std::vector<fs::path> Children(const fs::path& folder) {
  std::vector<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator();
       at.increment(error))
    children.push_back(at->path());
  return children;
}

// The oldest first.
std::vector<SegmentFile> SegmentsAround(const fs::path& own) {
  std::vector<SegmentFile> segments;
  if (!IsServerFolder(own)) return segments;
  for (const fs::path& folder : Children(own.parent_path())) {
    for (const fs::path& file :
         IsServerFolder(folder) ? Children(folder) : std::vector<fs::path>()) {
      std::error_code error;
      const uint64_t bytes = file_size(file, error);
      if (!error && file.extension() == kSegmentExtension)
        segments.push_back({last_write_time(file, error), file, bytes});
    }
  }
  std::ranges::sort(segments);
  return segments;
}

void RemoveIfUnused(const fs::path& folder) {
  platform::FileLock lock;
  if (lock.TryAcquire(folder / "lock") != platform::FileLock::Outcome::kHeld ||
      Children(folder).size() > 1)
    return;
  std::error_code error;
  remove(folder / "lock", error);
  remove(folder, error);
}

}  // namespace

fs::path FolderOfServer(const fs::path& cache, const std::string& addresses) {
  // A 32-bit process has a smaller cap, and so folders of its own.
  return (sizeof(void*) == 4 ? cache / "32-bit" : cache) /
         Digest::Of(addresses).hex().substr(0, kFolderNameSize);
}

std::optional<uint64_t> LatestSegmentBytes(const fs::path& own) {
  const std::vector<SegmentFile> segments = SegmentsAround(own);
  return segments.empty() ? std::nullopt : std::optional(segments.back().bytes);
}

void ShrinkServerFolders(const fs::path& own, uint64_t bytes) {
  const std::vector<SegmentFile> segments = SegmentsAround(own);
  uint64_t total = 0;
  for (const SegmentFile& file : segments) total += file.bytes;
  for (const SegmentFile& file : segments) {
    if (total <= bytes) return;
    total -= file.bytes;
    Segment::Delete(file.path);
    if (file.path.parent_path() != own) RemoveIfUnused(file.path.parent_path());
  }
}

}  // namespace shadercache::local

#include "storage/local/shared_cap.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "storage/local/segment.h"

namespace shadercache::local {
namespace {

namespace fs = std::filesystem;

constexpr size_t kFolderNameSize = 16;
constexpr std::string_view kSegmentExtension = ".shaders";

struct SegmentFile {
  std::chrono::system_clock::time_point written;
  uint64_t number;
  fs::path folder;
  uint64_t bytes;

  friend auto operator<=>(const SegmentFile&, const SegmentFile&) = default;
};

// The cache may be in a folder that holds other things too.
bool IsServerFolder(const std::string& name) {
  return name.size() == kFolderNameSize && std::ranges::all_of(name, absl::ascii_isxdigit);
}

bool SharesItsCap(const fs::path& own) { return IsServerFolder(platform::Utf8Of(own.filename())); }

fs::path CapPath(const fs::path& own) {
  return (SharesItsCap(own) ? own.parent_path() : own) / "shadercache-cap";
}

std::vector<fs::path> FoldersUnderCap(const fs::path& own) {
  if (!SharesItsCap(own)) return {own};
  std::vector<fs::path> folders;
  std::error_code unreadable;
  for (const std::string& name : platform::ListFolder(own.parent_path(), unreadable)) {
    if (IsServerFolder(name)) folders.push_back(own.parent_path() / name);
  }
  return folders;
}

// The oldest first.
std::vector<SegmentFile> SegmentsUnderCap(const fs::path& own) {
  std::vector<SegmentFile> segments;
  for (const fs::path& folder : FoldersUnderCap(own)) {
    // A withdrawal writes to an old segment too.
    auto written = std::chrono::system_clock::time_point::max();
    for (std::error_code unreadable; const uint64_t number : SegmentNumbers(folder, unreadable)) {
      const std::optional<platform::FileInfo> info = platform::InfoOf(SegmentPath(folder, number));
      if (!info || info->is_folder) continue;
      written = std::min(written, info->written);
      segments.push_back({written, number, folder, info->bytes});
    }
  }
  std::ranges::sort(segments);
  return segments;
}

void RemoveIfUnused(const fs::path& folder) {
  platform::FileLock lock;
  if (std::error_code unreadable;
      lock.TryAcquire(folder / "lock") != platform::FileLock::Outcome::kHeld ||
      platform::ListFolder(folder, unreadable).size() != 1)
    return;
  platform::Remove(folder / "lock");
  platform::Remove(folder);
}

}  // namespace

fs::path FolderOfServer(const fs::path& cache, const std::string& addresses) {
  // A 32-bit process has a smaller cap, and so folders of its own.
  return (sizeof(void*) == 4 ? cache / "32-bit" : cache) /
         Digest::Of(addresses).hex().substr(0, kFolderNameSize);
}

fs::path SegmentPath(const fs::path& folder, uint64_t number) {
  return folder / std::to_string(number).append(kSegmentExtension);
}

std::vector<uint64_t> SegmentNumbers(const fs::path& folder, std::error_code& error) {
  std::vector<uint64_t> numbers;
  for (const std::string& name : platform::ListFolder(folder, error)) {
    if (uint32_t number = 0; absl::SimpleAtoi(name.substr(0, name.find('.')), &number) &&
                             name == std::to_string(number).append(kSegmentExtension))
      numbers.push_back(number);
  }
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

std::optional<uint64_t> RecordedCap(const fs::path& own) {
  const platform::File file = platform::OpenFile(CapPath(own), /*writes=*/false);
  std::array<char, 32> text{};
  const size_t size = file ? std::fread(text.data(), 1, text.size(), file.get()) : 0;
  uint64_t bytes = 0;
  return absl::SimpleAtoi({text.data(), size}, &bytes) ? std::optional(bytes) : std::nullopt;
}

void RecordCap(const fs::path& own, uint64_t bytes) {
  if (RecordedCap(own) == bytes) return;
  const fs::path draft = own / "cap.draft";
  if (platform::WriteFile(draft, std::to_string(bytes) + "\n") ||
      platform::MoveOver(draft, CapPath(own), /*patience=*/{}))
    platform::Remove(draft);
}

void EvictSegments(const fs::path& own, uint64_t bytes) {
  const std::vector<SegmentFile> segments = SegmentsUnderCap(own);
  uint64_t total = 0;
  for (const SegmentFile& file : segments) total += file.bytes;
  for (const SegmentFile& file : segments) {
    if (total <= bytes) return;
    total -= file.bytes;
    Segment::Delete(SegmentPath(file.folder, file.number));
    if (file.folder != own) RemoveIfUnused(file.folder);
  }
}

}  // namespace shadercache::local

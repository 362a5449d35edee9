#include "client/layer/outbox.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/identity/checksum.h"
#include "proto/size_limits.h"
#include "storage/local/files.h"

namespace shadercache::layer {
namespace {

constexpr char kRecordingExtension[] = ".recording";
constexpr uint64_t kMaxOutboxBytes = 256 * kMiB;
constexpr uint64_t kMaxOutboxBytesInMemory = 32 * kMiB;

// The time keeps the files in order, and the checksum shows damage.
std::string FileNameOf(const std::string& start, std::string_view bytes) {
  return absl::StrCat(start.substr(0, 16), absl::Hex(Xxh3(bytes), absl::kZeroPad16),
                      kRecordingExtension);
}

// Deletes those that are damaged.
absl::Status ForEachRecording(
    const std::filesystem::path& folder,
    const std::function<absl::Status(const local::FileEntry&, const v1::RecordPipelinesRequest&)>&
        take) {
  std::vector<local::FileEntry> files = local::FilesIn(folder);
  std::ranges::sort(files, {}, &local::FileEntry::path);
  for (const local::FileEntry& entry : files) {
    if (local::IsAbandoned(entry)) platform::Remove(entry.path);
    auto file = entry.path.extension() == kRecordingExtension
                    ? platform::MappedFile::Open(entry.path, platform::MappedFile::Access::kRead)
                    : nullptr;
    if (file == nullptr) continue;
    const std::string name = entry.path.filename().string();
    v1::RecordPipelinesRequest request;
    const bool is_whole =
        name == FileNameOf(name, file->bytes()) &&
        request.ParseFromArray(file->bytes().data(), static_cast<int>(file->bytes().size()));
    file.reset();
    if (is_whole) RETURN_IF_ERROR(take(entry, request));
    if (!is_whole) platform::Remove(entry.path);
  }
  return absl::OkStatus();
}

}  // namespace

void Outbox::Load() {
  ForEachRecording(folder_, [this](const local::FileEntry& file,
                                   const v1::RecordPipelinesRequest& request) {
    bytes_ += file.bytes;
    for (const v1::RecordedPipeline& pipeline : request.pipelines()) ids_.insert(pipeline.id());
    return absl::OkStatus();
  }).IgnoreError();
  is_loaded_ = true;
}

bool Outbox::Add(v1::RecordPipelinesRequest request) {
  if (!is_loaded_) Load();
  if (std::ranges::all_of(request.pipelines(),
                          [&](const auto& each) { return ids_.contains(each.id()); }))
    return true;
  const std::string bytes = request.SerializeAsString();
  const uint64_t total = bytes_ + bytes.size();
  const std::string time = absl::StrCat(
      absl::Hex(std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1),
                absl::kZeroPad16));
  const bool is_written = total <= kMaxOutboxBytes && !folder_.empty() &&
                          local::WriteWhole(folder_ / FileNameOf(time, bytes), bytes);
  if (!is_written && total > kMaxOutboxBytesInMemory) return false;
  bytes_ = total;
  for (const v1::RecordedPipeline& pipeline : request.pipelines()) ids_.insert(pipeline.id());
  if (!is_written) in_memory_.push_back(std::move(request));
  return true;
}

bool Outbox::IsEmpty() const { return in_memory_.empty() && local::FilesIn(folder_).empty(); }

absl::Status Outbox::Drain(
    const std::function<absl::Status(const v1::RecordPipelinesRequest&)>& send) {
  RETURN_IF_ERROR(ForEachRecording(
      folder_,
      [&](const local::FileEntry& file, const v1::RecordPipelinesRequest& request) -> absl::Status {
        RETURN_IF_ERROR(send(request));
        platform::Remove(file.path);
        return absl::OkStatus();
      }));
  for (; !in_memory_.empty(); in_memory_.pop_front()) RETURN_IF_ERROR(send(in_memory_.front()));
  ids_.clear();
  bytes_ = 0;
  is_loaded_ = false;
  return absl::OkStatus();
}

}  // namespace shadercache::layer

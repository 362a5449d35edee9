#include "client/library/local_parts.h"

#include <algorithm>
#include <set>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "proto/identity/checksum.h"
#include "proto/identity/digest.h"
#include "storage/local/files.h"

namespace shadercache::library {
namespace {

constexpr char kPartExtension[] = ".part";

}  // namespace

LocalParts::LocalParts(Place place, const v1::ListPartsRequest& request)
    : place_(std::move(place)),
      folder_(place_.folder.empty()
                  ? place_.folder
                  : place_.folder /
                        Digest::Of(absl::StrCat(place_.server, "\n", request.SerializeAsString()))
                            .hex()
                            .substr(0, 32)) {}

std::filesystem::path LocalParts::PathOf(const v1::CachePart& part) const {
  return folder_ / absl::StrCat(absl::Hex(part.xxh3(), absl::kZeroPad16), kPartExtension);
}

std::vector<v1::CachePart> LocalParts::List() const {
  std::vector<v1::CachePart> parts;
  for (const local::FileEntry& file : local::FilesIn(folder_)) {
    uint64_t checksum = 0;
    if (file.path.extension() != kPartExtension ||
        !absl::SimpleHexAtoi(file.path.stem().string(), &checksum))
      continue;
    parts.emplace_back().set_xxh3(checksum);
    parts.back().mutable_digest()->set_size_bytes(file.bytes);
  }
  return parts;
}

std::optional<Result> LocalParts::Read(const v1::CachePart& part) const {
  if (folder_.empty()) return std::nullopt;
  const std::shared_ptr<const platform::MappedFile> file =
      platform::MappedFile::Open(PathOf(part), platform::MappedFile::Access::kRead);
  if (file == nullptr || Xxh3(file->bytes()) != part.xxh3()) return std::nullopt;
  Result result;
  result.data = file->bytes().data();
  result.size = file->bytes().size();
  result.origin = SHC_ORIGIN_LOCAL_CACHE;
  result.owner = file;
  return result;
}

void LocalParts::KeepOnly(const std::vector<v1::CachePart>& parts) {
  if (folder_.empty()) return;
  std::set<std::filesystem::path> wanted;
  uint64_t total = 0;
  for (const v1::CachePart& part : parts) {
    wanted.insert(PathOf(part));
    total += part.digest().size_bytes();
  }
  room_ = place_.max_bytes;
  for (const local::FileEntry& file : local::FilesIn(folder_)) {
    if (wanted.contains(file.path)) {
      room_ -= std::min(room_, file.bytes);
    } else if (file.path.extension() == kPartExtension || local::IsAbandoned(file)) {
      platform::Remove(file.path);
    }
  }
  // A folder's time says when its game last ran.
  std::error_code error;
  last_write_time(folder_, std::filesystem::file_time_type::clock::now(), error);
  std::vector<local::FileEntry> others = local::FilesIn(place_.folder);
  std::ranges::reverse(others);
  for (const local::FileEntry& other : others) {
    if (other.path == folder_ ||
        other.path.filename().native().size() != folder_.filename().native().size())
      continue;
    for (const local::FileEntry& file : local::FilesIn(other.path)) {
      total += file.bytes;
      if (total > place_.max_bytes && file.path.extension() == kPartExtension)
        platform::Remove(file.path);
    }
    // This fails unless it is empty.
    platform::Remove(other.path);
  }
}

void LocalParts::Write(const v1::CachePart& part, std::string_view data) {
  if (data.size() <= room_ && local::WriteWhole(PathOf(part), data)) room_ -= data.size();
}

}  // namespace shadercache::library

#include "storage/write_marker.h"

#include <fcntl.h>

#include <cstring>

#include "base/files.h"
#include "proto/identity/checksum.h"

namespace shadercache {
namespace {

constexpr char kMarkerFile[] = "WRITTEN";

std::string ManifestNameIn(const std::filesystem::path& database) {
  const std::string current = ReadWholeFile(database / "CURRENT").value_or("");
  return std::filesystem::path(current.substr(0, current.find('\n'))).filename();
}

}  // namespace

uint64_t WriteMarker::Contents::Checksum() const {
  return Xxh3({reinterpret_cast<const char*>(this), offsetof(Contents, checksum)});
}

WriteMarker::WriteMarker(std::filesystem::path database) : database_(std::move(database)) {
  const std::string bytes = ReadWholeFile(database_ / kMarkerFile).value_or("");
  if (bytes.size() == sizeof(contents_)) std::memcpy(&contents_, bytes.data(), bytes.size());
  if (contents_.checksum != contents_.Checksum()) contents_ = {};
}

uint64_t WriteMarker::sequence() const {
  const MutexLock lock(mutex_);
  return contents_.sequence;
}

bool WriteMarker::IsManifestDamaged() const {
  const std::string name = ManifestNameIn(database_);
  const MutexLock lock(mutex_);
  if (Xxh3(name) != contents_.manifest_name_hash) return false;
  const std::string manifest = ReadWholeFile(database_ / name).value_or("");
  return Xxh3(manifest.substr(0, contents_.manifest_bytes)) != contents_.manifest_hash;
}

void WriteMarker::RecordSequence(uint64_t sequence) {
  const MutexLock lock(mutex_);
  contents_.sequence = sequence;
  Write();
}

void WriteMarker::RecordManifest() {
  const std::string name = ManifestNameIn(database_);
  std::error_code error;
  const uint64_t size = file_size(database_ / name, error);
  MutexLock lock(mutex_);
  if (error || (Xxh3(name) == contents_.manifest_name_hash && size == contents_.manifest_bytes))
    return;
  lock.Unlock();
  const absl::StatusOr<std::string> manifest = ReadWholeFile(database_ / name);
  if (!manifest.ok()) return;
  const uint64_t hash = Xxh3(*manifest);
  lock.Lock();
  contents_.manifest_name_hash = Xxh3(name);
  contents_.manifest_bytes = manifest->size();
  contents_.manifest_hash = hash;
  Write();
}

void WriteMarker::Write() {
  if (!file_.valid())
    file_ = UniqueFd(open((database_ / kMarkerFile).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  contents_.checksum = contents_.Checksum();
  // If this fails the marker is behind, which only makes it say less.
  [[maybe_unused]] const ssize_t written = pwrite(file_.get(), &contents_, sizeof(contents_), 0);
}

}  // namespace shadercache

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

// All that the client library and the pack reader ask of the system, beyond standard C++.

namespace shadercache::platform {

/// A whole file in memory. It stays usable after the file is deleted or replaced.
class MappedFile {
 public:
  enum class Access { kRead, kReadAndWrite };

  /// Null if it cannot be opened, or is empty.
  static std::unique_ptr<MappedFile> Open(const std::filesystem::path& path, Access access);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {start_, size_}; }
  /// Other processes see what is stored here. A full disk would crash a store to a part that was
  /// never written, so such parts take `Write`.
  char* writable() const { return start_; }
  bool Write(uint64_t offset, std::string_view data);
  /// Waits until the first `size` bytes would survive a power cut.
  bool Flush(size_t size);

 private:
  MappedFile() = default;

  intptr_t handle_ = -1;
  char* start_ = nullptr;
  size_t size_ = 0;
};

/// Keeps other holders out until it goes, or its process does.
class FileLock {
 public:
  enum class Outcome { kHeld, kBusy, kFailed };

  FileLock() = default;
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// Makes the file if it must, and never waits.
  Outcome TryAcquire(const std::filesystem::path& path);

 private:
  intptr_t handle_ = -1;
};

/// This user's folder for shadercache's caches.
std::filesystem::path CacheDirectory();

inline std::filesystem::path PathFromUtf8(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

}  // namespace shadercache::platform

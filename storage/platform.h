#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

// All that the client library and the pack reader ask of the system, beyond standard C++.

namespace shadercache::platform {

/// A whole file in memory. It stays usable after the file is deleted or replaced, but
/// Windows may refuse to delete it.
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

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

/// Takes null too.
inline File Unbuffered(std::FILE* file) {
  if (file != nullptr) std::setvbuf(file, nullptr, _IONBF, 0);
  return File(file);
}

/// Binary and unbuffered, and no child process inherits it. Null on failure, with `errno` set.
/// Streams would add the locales of the C++ runtime, a sixth of the library's size.
File OpenFile(const std::filesystem::path& path, bool writes);

/// Likewise. Each write goes to the end, wherever other processes have moved that.
File OpenFileToAppend(const std::filesystem::path& path);

inline std::error_code WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  File file = OpenFile(path, /*writes=*/true);
  const bool is_written = file &&
                          std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                          std::fclose(file.release()) == 0;
  return is_written ? std::error_code() : std::error_code(errno, std::generic_category());
}

/// Makes a file that long, without writing what is added.
bool Extend(const std::filesystem::path& path, uint64_t bytes);

/// Absolute, with links followed. Empty if there is no such file.
std::filesystem::path RealPath(const std::filesystem::path& path);

/// Equal for two spellings that the system takes for one: on Windows, in any case and with either
/// slash.
std::filesystem::path NameKey(const std::filesystem::path& path);

/// Takes malformed text too, which on Windows the constructor would throw on.
std::filesystem::path PathFromUtf8(std::string_view text);

}  // namespace shadercache::platform

#pragma once

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// All that the client library and the pack reader ask of the system, beyond standard C++. They
// use std::filesystem for its paths only, since MinGW's operations fail on long and prefixed ones.

namespace shadercache::platform {

/// A whole file in memory. It stays usable after the file is deleted or replaced, but
/// Windows may refuse to delete it.
class MappedFile {
 public:
  enum class Access { kRead, kReadAndWrite };

  /// Makes a file of `bytes` that begins with `start`, and is fit to be mapped for writing. The
  /// rest is not written.
  static std::error_code Create(const std::filesystem::path& path, std::string_view start,
                                uint64_t bytes);
  /// Null on failure. A file that is absent or empty leaves no `error`.
  static std::unique_ptr<MappedFile> Open(const std::filesystem::path& path, Access access,
                                          std::error_code& error);
  static std::unique_ptr<MappedFile> Open(const std::filesystem::path& path, Access access) {
    std::error_code ignored;
    return Open(path, access, ignored);
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {start_, size_}; }
  /// Other processes see what is stored here. A full disk would crash a store to a part that was
  /// never written, so such parts take `Write`.
  char* writable() const { return start_; }
  std::error_code Write(uint64_t offset, std::string_view data);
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
  /// The cause of `kFailed`.
  std::error_code error() const { return error_; }

 private:
  intptr_t handle_ = -1;
  std::error_code error_;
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

/// Renames `from` to `to`, even if a game has the old `to` open. On Windows it waits up to
/// `patience` for a virus scanner or an editor to let go of either.
std::error_code MoveOver(const std::filesystem::path& from, const std::filesystem::path& to,
                         std::chrono::milliseconds patience);

/// A virus scanner looks at each new file, and the library's caller may be in the middle of a
/// frame.
inline constexpr std::chrono::milliseconds kPatienceWithScanner(50);

/// Deletes a file or an empty folder, if it can.
void Remove(const std::filesystem::path& path);

/// Makes those above it too.
std::error_code MakeFolder(const std::filesystem::path& folder);

/// The names in it, as `Utf8Of` gives them. A folder that is absent has none, and leaves no
/// `error`.
std::vector<std::string> ListFolder(const std::filesystem::path& folder, std::error_code& error);

struct FileInfo {
  bool is_folder;
  uint64_t bytes;
  std::chrono::system_clock::time_point written;
};
/// Empty unless it is a regular file or a folder, or a link to one.
std::optional<FileInfo> InfoOf(const std::filesystem::path& path);

inline bool IsFile(const std::filesystem::path& path) {
  const std::optional<FileInfo> info = InfoOf(path);
  return info && !info->is_folder;
}

/// Whether it is something like /dev/null, NUL or a pipe.
bool IsDevice(const std::filesystem::path& path);

/// Whether it is, or would be, on one of Windows' network drives. Losing the connection crashes a
/// program that has mapped a file there.
bool IsOnNetworkDrive(const std::filesystem::path& path);

/// The path itself if that fails.
std::filesystem::path Absolute(const std::filesystem::path& path);

/// Absolute, with links followed. Empty if there is no such file.
std::filesystem::path RealPath(const std::filesystem::path& path);

/// Equal for two spellings that the system takes for one: on Windows, in any case and with either
/// slash.
std::filesystem::path NameKey(const std::filesystem::path& path);

/// Takes malformed text too, which on Windows the constructor would throw on.
std::filesystem::path PathFromUtf8(std::string_view text);
/// Likewise for a name with an unpaired surrogate, which gets U+FFFD.
std::string Utf8Of(const std::filesystem::path& path);

}  // namespace shadercache::platform

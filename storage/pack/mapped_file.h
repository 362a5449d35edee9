#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace shadercache::pack {

/// A whole file in memory, read-only. Its source has all of the reader's calls to the system.
class MappedFile {
 public:
  /// Null if it cannot be opened, or is empty.
  static std::unique_ptr<MappedFile> Open(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  MappedFile(void* start, size_t size) : start_(start), size_(size) {}

  void* start_;
  size_t size_;
};

}  // namespace shadercache::pack

#pragma once

#include <filesystem>
#include <string>

#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>

#include "storage/platform.h"

namespace shadercache::fossilize {

/// Adds entries to an archive, each once. Several processes may add to one.
class Writer {
 public:
  /// Keeps the entries that the file has. Returns InvalidArgument, and changes nothing, if it is
  /// something else than an archive.
  static absl::StatusOr<Writer> Open(const std::filesystem::path& path);

  absl::Status Add(uint32_t tag, uint64_t hash, std::string_view payload);
  /// Wraps an object's JSON as the archive has it, under its kind's `key`.
  absl::Status AddObject(uint32_t tag, const char* key, uint64_t hash, std::string_view json);
  absl::Status AddLink(uint64_t application, uint32_t tag, uint64_t hash);
  absl::Status AddModule(uint64_t hash, std::string_view spirv);

 private:
  absl::Status Append(std::string_view bytes);

  platform::File file_;
  // The tag and the hash of each entry, as its header has them.
  absl::flat_hash_set<std::string> names_;
};

}  // namespace shadercache::fossilize

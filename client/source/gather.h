#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "proto/source/bundle.h"

namespace shadercache::source {

/// The members are those of `shc_source_desc`.
struct GatherOptions {
  std::filesystem::path path;
  std::optional<std::string> text;
  std::vector<std::filesystem::path> include_folders;
  std::optional<Language> language;
  uint32_t stage = 0;
  /// Names each include by the path at which it was found, as glslc does in debug information. The
  /// bundle then depends on how `path` and the folders are spelled.
  bool names_are_paths = false;
};

struct Gathered {
  Bundle bundle;
  /// The path of each file in the bundle.
  std::vector<std::filesystem::path> paths;
};

/// Reads a shader's source and every file that one of its #include lines leads to, under whatever
/// condition, so that one bundle serves all sets of macros. Fails as `ReadFile` and `PlainText` do,
/// and with FailedPrecondition if it has no stage or is past a limit.
absl::StatusOr<Gathered> Gather(const GatherOptions& options);

}  // namespace shadercache::source

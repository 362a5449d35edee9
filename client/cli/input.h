#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "proto/identity/options.h"
#include "shadercache/shadercache.hpp"

namespace shadercache::cli {

/// What the command line says of how to read source.
struct SourceSettings {
  std::vector<std::string> include_folders;
  shc_language language = SHC_LANGUAGE_AUTOMATIC;
  uint32_t stage = 0;
  /// glslc's -c.
  bool is_unlinked = false;
  /// Includes are called by their paths, for debug information.
  bool names_are_paths = false;
  /// Empty for the built-in front end. Otherwise as for `launcher::CompilerNamed`.
  std::string compiler;
  std::vector<std::string> compiler_arguments;
  /// What paths among those start from. Empty for this process's folder.
  std::filesystem::path working_folder;
};

/// Applies those of `options` that decide how source is read. Macros become the arguments of a
/// compiler, if one is named.
void ApplyToSource(Options& options, SourceSettings& settings);

/// A file as the daemon gets it: source as a bundle, and all else as it is.
class Input {
 public:
  /// Refuses a file over the largest blob without reading it. Messages leave out the path.
  static absl::StatusOr<Input> Read(const std::filesystem::path& path,
                                    const SourceSettings& settings);

  std::string_view bytes() const;
  /// The file itself, then every file that it includes.
  const std::vector<std::string>& paths() const { return paths_; }

  /// Splits a message from the daemon into lines, each starting with the path that it is about.
  std::vector<std::string> Locate(const std::string& message) const;

 private:
  static absl::StatusOr<Input> ReadCommand(const std::filesystem::path& path,
                                           const SourceSettings& settings);

  std::string bytes_;
  shc::Source source_;
  std::vector<std::string> paths_;
};

}  // namespace shadercache::cli

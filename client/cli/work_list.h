#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "client/cli/input.h"

namespace shadercache::cli {

struct FileTask {
  std::filesystem::path input;
  std::filesystem::path output;
  /// Set for a folder that could not be listed or holds no shader, and for a file that must not be
  /// used.
  absl::Status problem;
  /// The source or container beside `input`, if `input` is compiled in its place.
  std::filesystem::path shadowed;
  /// Set if the input has been read already.
  std::shared_ptr<absl::StatusOr<Input>> preloaded;
};

struct WorkList {
  std::vector<FileTask> tasks;
  /// How many files in the folders are not shaders.
  size_t ignored_files = 0;
  /// Sources and containers whose SPIR-V lay beside them, and was taken in their place.
  std::vector<std::filesystem::path> shadowed;
};

/// Finds the shaders that `paths` name, and where in `out` each goes.
///
/// One file goes to `out` itself, unless that is a folder. One folder is mirrored in `out`. Several
/// paths go there by their last names, as with cp -r; if two of those are the same, all go by their
/// paths from the folder that they have in common. With `roots`, each goes by its path from the
/// nearest of those that holds it, or else by its last name. In a folder, what becomes SPIR-V gains
/// ".spv".
WorkList ListWork(const std::vector<std::string>& paths, const std::filesystem::path& out,
                  const SourceSettings& source = {}, bool to_spirv = false,
                  const std::vector<std::string>& roots = {});

}  // namespace shadercache::cli

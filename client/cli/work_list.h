#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <absl/status/status.h>

namespace shadercache::cli {

struct FileJob {
  std::filesystem::path input;
  std::filesystem::path output;
  /// Set for a folder that could not be listed, or that holds no shader.
  absl::Status problem;
};

struct WorkList {
  std::vector<FileJob> jobs;
  /// Files in folders that are no shaders.
  size_t passed_over = 0;
};

/// Finds the shaders that `paths` name, and where in `out` each goes.
///
/// In a folder, a shader is a file that ends in .spv, in any case, or starts with SPIR-V's magic
/// number. One file goes to `out` itself, unless that is a folder. One folder is mirrored in `out`.
/// Several paths go there by their last names, as with cp -r; if two of those are the same, all go
/// by their paths from the folder that they have in common.
WorkList ListWork(const std::vector<std::string>& paths, const std::filesystem::path& out);

}  // namespace shadercache::cli

#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>

namespace shadercache::cli {

/// The device and inode of a regular file, which are the same by whatever path it is reached.
using FileId = std::pair<dev_t, ino_t>;

/// Identifies the file that `path` leads to once the folders that it lacks have been made. Returns
/// nothing if there is no regular file there.
std::optional<FileId> FileIdOf(const std::filesystem::path& path);

/// An input that a command would overwrite.
struct OverwrittenInput {
  std::string input;
  /// Names the output, and leaves out the input's path.
  std::string message;
};

/// The existing files that a command is about to replace or remove, for checking against its inputs
/// before it writes anything.
class OutputSet {
 public:
  /// `role` is for messages: "the depfile", say.
  void Add(const std::filesystem::path& path, const char* role);

  /// Whether all outputs are new files, so that no input needs checking.
  bool empty() const { return outputs_.empty(); }

  /// Returns the first of `inputs` that is also an output.
  std::optional<OverwrittenInput> FindOverwritten(std::span<const std::string> inputs) const;

 private:
  std::map<FileId, std::pair<const char*, std::string>> outputs_;
};

}  // namespace shadercache::cli

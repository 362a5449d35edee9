#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "client/cli/file_system.h"

namespace shadercache::cli {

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

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "proto/command/bundle.h"

namespace shadercache::command {

/// What the compiler calls a file on this machine, and what it calls it in a worker.
struct MappedPath {
  std::string local;
  std::string bundled;
  /// Otherwise only the compiler can tell whether it reads the file.
  bool is_certain = true;
};

struct GatheredCommand {
  /// The input first.
  Words PathsRead() const;

  /// Its identity is left to the caller.
  Bundle bundle;
  /// The input, and then its includes in the order in which the compiler opens them.
  std::vector<MappedPath> sources;
  /// The other files that arguments name.
  Words data_files;
  /// The main output first.
  std::vector<MappedPath> outputs;
};

struct GatherSettings {
  /// Empty for this process's.
  std::filesystem::path working_folder;
  /// Stands in for the input's own.
  std::optional<std::string> input_text;
  /// The outputs must be the compiler's own, so no path that they hold may be made relative.
  bool is_exact = false;
};

/// Bundles a command with all that it reads. The bundle holds no absolute path, and is the same
/// wherever the files lie, whatever the outputs are called and in whatever order macros are given.
/// Debug information names paths, so with that they stay relative to the working folder. Fails with
/// `Uncacheable`.
absl::StatusOr<GatheredCommand> GatherCommand(const CommandLine& line,
                                              const GatherSettings& settings = {});

/// A compiler with the arguments for all of the shaders that it is used for.
struct CommandTemplate {
  /// The command that a build would run for that input.
  absl::StatusOr<GatheredCommand> Gather(const std::string& input,
                                         const GatherSettings& settings) const;

  std::string identity;
  /// They name no input, and need name no output.
  Words arguments;
  bool is_exact = false;
};

}  // namespace shadercache::command

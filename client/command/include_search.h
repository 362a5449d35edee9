#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "proto/command/command_line.h"

namespace shadercache::command {

/// One way in which a compiler comes to a file.
struct Inclusion {
  /// An earlier inclusion, beside whose file this one was found.
  std::optional<size_t> beside;
  /// Or the number of the include folder that it was found in. With neither it is the input.
  std::optional<size_t> folder;
  /// What follows that folder.
  std::string name;
  /// Otherwise it depends on the compiler's own macros whether the file is read.
  bool is_certain = true;
  /// The compiler takes "." and ".." out of its path in messages. slangc does so for an #include,
  /// and not for a module.
  bool is_printed_normalized = false;
};

/// The path by which a compiler calls each of `inclusions`, if it is given that input and those
/// include folders.
Words SpellInclusions(Compiler compiler, const std::vector<Inclusion>& inclusions,
                      const std::string& input, const Words& folders);

struct FoundFiles {
  /// The input first, and then in the order in which the compiler opens them.
  std::vector<Inclusion> inclusions;
  /// The bytes of each, by the path that `SpellInclusions` gives.
  std::map<std::string, std::string> bytes;
  /// A source uses __FILE__ or __BASE_FILE__, so its path may end up in the output.
  bool names_itself = false;
};

/// Finds the files that a command reads, by following its compiler's rules of search and the
/// conditions of the preprocessor. Where a condition cannot be decided it takes both ways. An
/// include that is missing is left for the compiler to report. `input_text` stands in for the
/// input's own. Fails with `Uncacheable`.
absl::StatusOr<FoundFiles> SearchIncludes(const CommandLine& line,
                                          const std::filesystem::path& working_folder,
                                          const std::optional<std::string>& input_text);

/// With forward slashes, on a system that has both kinds.
std::string WithSlashes(std::string path);

}  // namespace shadercache::command

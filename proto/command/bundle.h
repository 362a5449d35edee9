#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "proto/command/command_line.h"

namespace shadercache::command {

/// How far above its working folder a command may reach.
inline constexpr size_t kMaxLevelsUp = 32;

/// One run of a compiler, with every file that it may read. Paths are relative to its working
/// folder, and have forward slashes.
struct Bundle {
  /// From `IdentityOf`.
  std::string identity;
  /// The compiler's own bytes are wanted, without a proof.
  bool is_exact = false;
  CommandLine line;
  /// By their normal paths.
  std::map<std::string, std::string> files;
  /// Those that must exist because a path passes through them on its way up.
  std::set<std::string> folders;
};

/// The input that a daemon takes, as docs/formats.md gives it.
std::string Encode(const Bundle& bundle);
/// Safe on any bytes, and lets through only known flags and paths that `LevelsUp` takes. Returns
/// InvalidArgument, or Unimplemented for what a later version may mean.
absl::StatusOr<Bundle> Decode(std::string_view bytes);
/// Reads only the start of a bundle. Empty if that is malformed.
std::string IdentityIn(std::string_view bytes);

/// With no ".", no empty part, and ".." only at its start. Empty for the folder itself.
std::string NormalPath(std::string_view path);
/// How many folders above its start a path reaches. Empty if it is absolute, has a control
/// character or reaches past `kMaxLevelsUp`.
std::optional<size_t> LevelsUp(std::string_view path);

/// For messages: takes a bundle's numbered roots off the paths in the text.
std::string WithoutRoots(std::string text);

}  // namespace shadercache::command

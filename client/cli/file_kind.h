#pragma once

#include <optional>

#include "client/cli/input.h"
#include "proto/identity/input_kind.h"

// What a file holds. A magic number decides, and only without one the name.

namespace shadercache::cli {

/// Classifies a file that the user has named. An unknown kind counts as SPIR-V, which the daemon
/// refuses with a reason.
InputKind KindOfNamedFile(const std::filesystem::path& path, std::string_view bytes,
                          const SourceSettings& settings);

/// Classifies a file that was found in a folder. Returns nothing for a file that is not a shader,
/// such as source without a stage.
std::optional<InputKind> KindOfFoundFile(const std::filesystem::path& path,
                                         const SourceSettings& settings);

}  // namespace shadercache::cli

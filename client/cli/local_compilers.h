#pragma once

// The compilers that the per-user daemon has been asked for. It is given all of them when it
// starts.

#include <span>
#include <string>
#include <vector>

#include "client/launcher/local_compiler.h"

namespace shadercache::cli {

bool AreListed(std::span<const launcher::LocalCompiler> compilers);

/// Each takes the place of any with its path or its identity. Only for a caller that is about to
/// start the daemon. Returns all of the paths.
std::vector<std::string> AddToList(std::span<const launcher::LocalCompiler> compilers);

}  // namespace shadercache::cli

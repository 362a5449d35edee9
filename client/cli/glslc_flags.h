#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/depfile.h"
#include "client/cli/input.h"
#include "proto/identity/front_end_options.h"

// The part of the command line that follows glslc's.

namespace shadercache::cli {

/// CLI11 cannot describe a long flag with one dash, -Os, or a value that may have a stage before
/// it. Returns the words with those flags rewritten in a form that CLI11 can parse.
std::vector<std::string> RespellGlslcFlags(std::vector<std::string> words);

/// The flags that say how source is read.
void AddSourceFlags(CLI::App& command, SourceSettings& settings);
/// The flags that count in a request's options.
void AddFrontEndFlags(CLI::App& command, FrontEndOptions& options);
void AddDepfileFlags(CLI::App& command, DepfileSettings& settings);

}  // namespace shadercache::cli

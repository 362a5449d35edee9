#pragma once

#include <CLI/CLI.hpp>

#include "base/choice_option.h"
#include "client/cli/commands.h"

// Flags that several commands take.

namespace shadercache::cli {

/// --json and --timeout.
void AddCommonOptions(CLI::App& command, Arguments& arguments);
void AddTimeoutOption(CLI::App& command, Arguments& arguments);
void AddToolchainOption(CLI::App& command, Arguments& arguments);
/// --verify and --project.
void AddRequestOptions(CLI::App& command, RequestSettings& settings);
void AddProjectOption(CLI::App& command, RequestSettings& settings);
/// --server, and the flags for the token and TLS.
void AddServerOptions(CLI::App& app, Arguments& arguments);

}  // namespace shadercache::cli

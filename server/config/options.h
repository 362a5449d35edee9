#pragma once

#include <CLI/CLI.hpp>

#include "server/config/config.h"

namespace shadercache {

/// Declares the daemon's flags and subcommands, which parse into `config`. The values of --s3 and
/// --valkey stay in `app`, since they need the environment too.
void AddOptions(CLI::App& app, Config& config);

}  // namespace shadercache

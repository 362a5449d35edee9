#pragma once

#include <CLI/CLI.hpp>

#include "server/config/config.h"

namespace shadercache {

/// Declares the daemon's flags and subcommands, which parse into `config`.
void AddOptions(CLI::App& app, Config& config);

}  // namespace shadercache

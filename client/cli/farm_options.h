#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/commands.h"

// The command lines of `prewarm`, `jobs`, `list`, `pipelines`, `pin` and `purge`.

namespace shadercache::cli {

CLI::App* AddPrewarm(CLI::App& app, Arguments& arguments);
CLI::App* AddJobs(CLI::App& app, Arguments& arguments);
CLI::App* AddPipelines(CLI::App& app, Arguments& arguments);
CLI::App* AddList(CLI::App& app, Arguments& arguments);
CLI::App* AddPin(CLI::App& app, Arguments& arguments);
CLI::App* AddPurge(CLI::App& app, Arguments& arguments);

}  // namespace shadercache::cli

#pragma once

// glslc's flags that say where `compile` puts a result, and in what form.

#include <CLI/CLI.hpp>

#include "client/cli/commands.h"

namespace shadercache::cli {

/// -S, -E, -M, -MM, -MP, -mfmt and -c.
void AddOutputFormatFlags(CLI::App& command, Arguments& arguments);

/// Once all is parsed, gives a missing -o glslc's default. Throws CLI11's errors.
void CompleteOutput(Arguments& arguments);

/// What is written for an artifact. Assembly takes another request to the daemon.
absl::StatusOr<std::string> Formatted(const Arguments& arguments, const Input& input,
                                      std::string_view artifact);

/// For -M, which needs no daemon. Returns the status to exit with.
int PrintDependencies(const Arguments& arguments);

}  // namespace shadercache::cli

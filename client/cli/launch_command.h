#pragma once

#include <optional>
#include <string>
#include <vector>

namespace shadercache::cli {

/// Where a compiler's name or path is among the words that follow `shadercache`, if only options
/// and `explain` come before it.
std::optional<size_t> FindCompilerWord(const std::vector<std::string>& words);

/// `own` are the options before the compiler's `command`. Returns the status to exit with.
int RunLauncher(const std::vector<std::string>& own, const std::vector<std::string>& command);

}  // namespace shadercache::cli

#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace shadercache::launcher {

/// Both split at white space outside double quotes.
enum class Quoting {
  /// As GCC: single quotes count too, and a backslash takes the next character as it is.
  kGnu,
  /// As a Windows program's command line: backslashes are special only before a double quote.
  kWindows
};

std::vector<std::string> SplitWords(const std::string& text, Quoting quoting);

/// The command line from which a Windows program gets those words.
std::string JoinForWindows(const std::vector<std::string>& words);

/// Puts the words of each @FILE in its place, by this system's rules of quoting. One that cannot be
/// read stays as it is. Returns FailedPrecondition for a file that is no text or names itself.
absl::StatusOr<std::vector<std::string>> ExpandResponseFiles(const std::vector<std::string>& words);

}  // namespace shadercache::launcher

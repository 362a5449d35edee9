#pragma once

#include <string>
#include <vector>

namespace shadercache::command {

/// A preprocessor's directive, or a Slang declaration that names another file.
struct Statement {
  /// "include", "ifdef" and so on, or `kImport`.
  std::string name;
  /// What follows that, without comments or the spaces around it.
  std::string text;

  friend bool operator==(const Statement&, const Statement&) = default;
};

/// No directive has this name.
inline constexpr char kImport[] = "(import)";

/// Lines end in line feeds.
std::vector<Statement> StatementsOf(const std::string& text, bool is_slang);

}  // namespace shadercache::command

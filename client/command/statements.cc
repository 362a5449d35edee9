#include "client/command/statements.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "client/command/conditions.h"
#include "proto/source/directives.h"

namespace shadercache::command {
namespace {

Statement DirectiveIn(absl::string_view line) {
  line = absl::StripLeadingAsciiWhitespace(line);
  const size_t end =
      std::ranges::find_if(line, [](char c) { return !absl::ascii_isalpha(c) && c != '_'; }) -
      line.begin();
  return {std::string(line.substr(0, end)),
          std::string(absl::StripAsciiWhitespace(line.substr(end)))};
}

// import a.b;  __include "c";  implementing d;
void AddImports(const std::string& code, std::vector<Statement>& statements) {
  const std::vector<std::string> tokens = TokensOf(code);
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    if (*token != "import" && *token != "__import" && *token != "__include" &&
        *token != "implementing")
      continue;
    std::string module;
    while (token + 1 != tokens.end() && token[1] != ";") module += *++token;
    if (!module.empty()) statements.push_back({kImport, std::move(module)});
  }
}

}  // namespace

std::vector<Statement> StatementsOf(const std::string& text, bool is_slang) {
  const std::string code = source::CodeOf(text);
  std::vector<Statement> statements;
  std::string declarations;
  for (absl::string_view line : absl::StrSplit(code, '\n')) {
    line = absl::StripLeadingAsciiWhitespace(line);
    if (!line.empty() && line.front() == '#') {
      statements.push_back(DirectiveIn(line.substr(1)));
    } else if (is_slang) {
      declarations.append(line.data(), line.size()).push_back(' ');
    }
  }
  AddImports(declarations, statements);
  return statements;
}

}  // namespace shadercache::command

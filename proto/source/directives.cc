#include "proto/source/directives.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace shadercache::source {
namespace {

// Takes `word` and the spaces around it off the start of `line`.
bool Take(absl::string_view& line, absl::string_view word) {
  absl::string_view rest = absl::StripLeadingAsciiWhitespace(line);
  if (!absl::ConsumePrefix(&rest, word)) return false;
  line = absl::StripLeadingAsciiWhitespace(rest);
  return true;
}

void NoteInclude(absl::string_view operand, Directives& found) {
  if (operand.empty() || (operand[0] != '"' && operand[0] != '<')) return;
  const size_t end = operand.find(operand[0] == '<' ? '>' : '"', 1);
  if (end != absl::string_view::npos) found.includes.emplace_back(operand.substr(0, end + 1));
}

void NotePragma(absl::string_view pragma, Directives& found) {
  if (absl::StripTrailingAsciiWhitespace(pragma) == "once") found.has_pragma_once = true;
  if (Take(pragma, "shader_stage") && Take(pragma, "("))
    found.stages.emplace_back(absl::StripAsciiWhitespace(pragma.substr(0, pragma.find(')'))));
}

}  // namespace

std::string CodeOf(std::string_view text) {
  const std::string joined = absl::StrReplaceAll({text.data(), text.size()}, {{"\\\n", ""}});
  std::string code;
  for (std::string_view rest = joined; !rest.empty();) {
    size_t length = rest.find_first_of("/\"", 1);
    if (rest.starts_with("//")) {
      length = rest.find('\n');
    } else if (rest.starts_with("/*")) {
      length = std::min(rest.find("*/", 2), rest.size()) + 2;
      code += ' ';
    } else {
      if (rest.front() == '"') length = std::min(rest.find_first_of("\"\n", 1), rest.size()) + 1;
      code += rest.substr(0, length);
    }
    rest.remove_prefix(std::min(length, rest.size()));
  }
  return code;
}

Directives ScanDirectives(std::string_view text) {
  const std::string code = CodeOf(text);
  Directives found;
  for (absl::string_view line : absl::StrSplit(code, '\n')) {
    if (!Take(line, "#")) continue;
    if (Take(line, "include")) {
      NoteInclude(line, found);
    } else if (Take(line, "pragma")) {
      NotePragma(line, found);
    } else if (Take(line, "version")) {
      found.has_version = true;
    }
  }
  return found;
}

}  // namespace shadercache::source

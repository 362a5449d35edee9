#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shadercache::source {

/// What a text's preprocessor directives say, whichever way its conditions would go. Comments and
/// continued lines count as they do for the preprocessor. Lines end in line feeds.
struct Directives {
  /// The operand of each #include, with its quotes or angle brackets.
  std::vector<std::string> includes;
  /// What each #pragma shader_stage names.
  std::vector<std::string> stages;
  bool has_version = false;
  bool has_pragma_once = false;
};

/// With continued lines joined, and each comment made one space.
std::string CodeOf(std::string_view text);

Directives ScanDirectives(std::string_view text);

}  // namespace shadercache::source

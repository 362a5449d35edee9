#include "server/config/environment.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace shadercache {
namespace {

std::map<std::string, std::string> Variables() {
  std::map<std::string, std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable)
    variables.insert(
        std::pair<std::string, std::string>(absl::StrSplit(*variable, absl::MaxSplits('=', 1))));
  return variables;
}

}  // namespace

std::vector<Setting> ReadSettingsFromEnvironment() {
  std::vector<Setting> settings;
  const std::map<std::string, std::string> variables = Variables();
  // Kubernetes gives every pod such variables for a Service named shadercached.
  const bool has_service = variables.contains("SHADERCACHED_SERVICE_HOST");
  for (const auto& [variable, text] : variables) {
    absl::string_view name = variable;
    if (!absl::ConsumePrefix(&name, "SHADERCACHED_")) continue;
    if (has_service && (absl::StartsWith(name, "SERVICE_") || absl::StartsWith(name, "PORT")))
      continue;
    Setting& setting =
        settings.emplace_back(Setting{.name = absl::AsciiStrToLower(name), .place = variable});
    std::ranges::replace(setting.name, '_', '-');
    const absl::string_view value = absl::StripAsciiWhitespace(text);
    setting.values = absl::StrSplit(value, IsList(setting.name) ? ':' : '\0', absl::SkipEmpty());
  }
  return settings;
}

void ForgetSecretVariables() {
  for (const auto& [variable, text] : Variables()) {
    const std::string name = absl::AsciiStrToUpper(variable);
    const auto is_in_name = [&](const char* word) { return absl::StrContains(name, word); };
    if (std::ranges::any_of(std::array{"TOKEN", "SECRET", "PASSW", "CREDENTIAL"}, is_in_name) ||
        name.ends_with("_KEY"))
      unsetenv(variable.c_str());
  }
}

}  // namespace shadercache

#include "client/cli/depfile.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/status_macros.h"
#include "client/cli/files.h"

namespace shadercache::cli {
namespace {

absl::StatusOr<std::string> Escaped(const std::string& path) {
  if (path.find('\n') != std::string::npos)
    return absl::InvalidArgumentError("a depfile cannot name a path with a line break: " + path);
  // Make would take a backslash for an escape. It knows the colon of a drive.
  const std::filesystem::path parsed = path;
  std::string rest = path.substr(parsed.root_name().string().size());
  std::ranges::replace(rest, std::filesystem::path::preferred_separator, '/');
  return parsed.root_name().string() +
         absl::StrReplaceAll(rest, {{" ", "\\ "}, {"#", "\\#"}, {":", "\\:"}, {"$", "$$"}});
}

}  // namespace

std::optional<std::string> DepfileSettings::PathFor(const std::string& output) const {
  if (!file.empty()) return file;
  return wanted ? std::optional(output + ".d") : std::nullopt;
}

void Depfiles::Add(const std::string& output, const std::vector<std::string>& inputs) {
  if (!settings_.PathFor(output)) return;
  const std::lock_guard lock(mutex_);
  inputs_[output].insert(inputs.begin(), inputs.end());
  if (settings_.has_phony_targets) includes_.insert(inputs.begin() + 1, inputs.end());
}

absl::Status Depfiles::Write() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, std::string> files;
  for (const auto& [output, inputs] : inputs_) {
    std::string& text = files[*settings_.PathFor(output)];
    // As with other compilers, a target that is given is written as it is.
    ASSIGN_OR_RETURN(const std::string target,
                     settings_.target.empty() ? Escaped(output) : settings_.target);
    text += target + ":";
    std::string phony_rules;
    for (const std::string& input : inputs) {
      ASSIGN_OR_RETURN(const std::string word, Escaped(input));
      text += " " + word;
      if (includes_.contains(input)) phony_rules += word + ":\n";
    }
    text += '\n' + phony_rules;
  }
  for (const auto& [path, text] : files) RETURN_IF_ERROR(WriteAtomically(path, text));
  return absl::OkStatus();
}

}  // namespace shadercache::cli

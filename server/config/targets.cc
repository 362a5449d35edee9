#include "server/config/targets.h"

#include <toml++/toml.h>

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"

namespace shadercache {
namespace {

absl::Status FaultAt(const toml::node& node, const std::string& what) {
  return absl::InvalidArgumentError(
      absl::StrCat(*node.source().path, ":", node.source().begin.line, ": ", what));
}

absl::StatusOr<Target> ReadTarget(const toml::table& table) {
  Target target;
  for (const auto& [key, value] : table) {
    if ((key == "name" || key == "device") && value.is_string()) {
      (key == "name" ? target.name : target.device) = value.as_string()->get();
    } else if (key == "env" && value.is_table()) {
      for (const auto& [name, text] : *value.as_table()) {
        if (!text.is_string() || name.empty() || name.str().find('=') != std::string_view::npos)
          return FaultAt(text, "a target's env holds variables whose values are in quotes");
        target.variables[std::string(name.str())] = text.as_string()->get();
      }
    } else {
      return FaultAt(value,
                     absl::StrCat("a target takes the texts name and device, and the table env; ",
                                  std::string(key.str()), " is none of those"));
    }
  }
  if (target.name.empty()) return FaultAt(table, "a target needs a name");
  return target;
}

}  // namespace

absl::StatusOr<std::vector<Target>> ReadTargets(const std::string& path) {
  const toml::table file = toml::parse_file(path);
  const toml::node* const list = file.get("target");
  std::vector<Target> targets;
  if (list == nullptr) return targets;
  if (!list->is_array_of_tables())
    return FaultAt(*list, "each target starts with the line [[target]]");
  for (const toml::node& table : *list->as_array()) {
    ASSIGN_OR_RETURN(Target target, ReadTarget(*table.as_table()));
    if (target.name == Target::kOwnDevice ||
        std::ranges::count(targets, target.name, &Target::name) > 0)
      return FaultAt(table, "another target is named " + target.name);
    targets.push_back(std::move(target));
  }
  return targets;
}

}  // namespace shadercache

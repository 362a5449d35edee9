#pragma once

#include <algorithm>
#include <array>

#include <absl/strings/str_join.h>
#include <CLI/CLI.hpp>

namespace shadercache {

/// An option that takes one of `names`, and sets `value` to its position.
template <typename Enum, size_t kCount>
CLI::Option* AddChoice(CLI::App& command, const char* flag, Enum& value,
                       const std::array<const char*, kCount>& names, const char* help) {
  const std::vector<std::string> choices(names.begin(), names.end());
  const auto set = [&value, choices](const std::string& name) {
    value = static_cast<Enum>(std::ranges::find(choices, name) - choices.begin());
  };
  return command.add_option_function<std::string>(flag, set, help)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name("{" + absl::StrJoin(choices, ",") + "}");
}

}  // namespace shadercache

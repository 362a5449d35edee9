#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "proto/command/flags.h"

namespace shadercache::command {

using Words = std::vector<std::string>;

/// One flag with its values, or the input.
struct Argument {
  /// Its first value, which for a role that has a path is the path.
  const std::string& value() const { return values.front(); }

  Role role = Role::kSetting;
  /// As the table spells it. Empty for the input.
  std::string flag;
  Words values;
  /// The flag and its value are one word.
  bool is_joined = false;
  /// It was written with a slash.
  bool has_slash = false;
};

/// A compiler's arguments, of which exactly one is an input.
struct CommandLine {
  /// Safe on any words. Fails with `Uncacheable`, unless the words are one compile whose flags are
  /// all known.
  static absl::StatusOr<CommandLine> Parse(Compiler compiler, const Words& words);

  Words ToWords() const;

  /// The last such argument, or null.
  const Argument* Find(Role role) const;
  const Argument* Find(std::initializer_list<std::string_view> flags) const;
  /// The first value of the last argument with that flag. Empty if there is none.
  std::string ValueOf(std::string_view flag) const;
  /// The first value of each argument in that role.
  Words ValuesOf(Role role) const;
  const std::string& input() const { return Find(Role::kInput)->value(); }
  /// The output that becomes the artifact, or null.
  const Argument* MainOutput() const;

  Compiler compiler = Compiler::kDxc;
  std::vector<Argument> arguments;
};

bool NamesPath(Role role);
bool IsOutput(Role role);
/// The launcher writes depfiles itself, so these are no part of a bundle.
bool IsAboutDepfile(Role role);

}  // namespace shadercache::command

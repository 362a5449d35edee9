#include "proto/command/command_line.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/ascii.h>

#include "base/status_macros.h"
#include "proto/command/uncached.h"

namespace shadercache::command {
namespace {

using WordSpan = std::span<const std::string>;

struct FlagMatch {
  const FlagGroup* group = nullptr;
  std::string_view name;
};

bool Matches(Form form, std::string_view name, std::string_view word) {
  if (form == Form::kJoined) return word.size() > name.size() && word.starts_with(name);
  return form == Form::kJoinedOrNext ? word.starts_with(name) : word == name;
}

// The longest name wins, as it does in the compilers.
FlagMatch MatchFlag(Compiler compiler, std::string word) {
  const bool has_slash = word.starts_with('/');
  if (has_slash) word.front() = '-';
  FlagMatch best;
  for (const FlagGroup& group : FlagsOf(compiler)) {
    if (has_slash && !group.takes_slash) continue;
    for (std::string_view rest = group.names; !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find(' '));
      rest.remove_prefix(std::min(name.size() + 1, rest.size()));
      if (name.size() > best.name.size() && Matches(group.form, name, word)) best = {&group, name};
    }
  }
  return best;
}

bool IsNumberWord(const std::string& word) {
  return !word.empty() && std::ranges::all_of(word, absl::ascii_isdigit);
}

bool IsNameWord(const std::string& word) {
  return !word.empty() && !absl::ascii_isdigit(word.front()) &&
         std::ranges::all_of(word, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

// How many of the words after a flag are its values. More than there are, if they do not fit.
size_t CountValues(Form form, WordSpan next) {
  const auto is = [&](size_t i, auto kind) { return i < next.size() && kind(next[i]); };
  const auto is_triple = [&](size_t i) {
    return is(i, IsNameWord) && is(i + 1, IsNumberWord) && is(i + 2, IsNumberWord);
  };
  const size_t misfit = next.size() + 1;
  switch (form) {
    case Form::kAlone:
    case Form::kJoined:
      return 0;
    case Form::kJoinedOrNext:
    case Form::kNext:
      return 1;
    case Form::kNextTwo:
      return 2;
    case Form::kNextThree:
      return 3;
    case Form::kNextFour:
      return 4;
    case Form::kStageAndNumbers: {
      size_t count = is(0, IsNameWord) ? 1 : 0;
      if (!is(count, IsNumberWord)) return misfit;
      while (is(count, IsNumberWord)) ++count;
      return count;
    }
    case Form::kStageAndBindings: {
      size_t count = is(0, IsNameWord) && !is_triple(0) ? 1 : 0;
      if (!is_triple(count)) return is(count, IsNumberWord) ? count + 1 : misfit;
      while (is_triple(count)) count += 3;
      return count;
    }
  }
  return misfit;
}

// Takes one argument off the start of `rest`.
absl::StatusOr<Argument> TakeArgument(Compiler compiler, WordSpan& rest) {
  const std::string& word = rest.front();
  rest = rest.subspan(1);
  if (word == "-" || word == "--stdin")
    return Uncacheable(Uncached::kStandardStream, "it reads standard input");
  const auto [group, name] = MatchFlag(compiler, word);
  if (group == nullptr) {
    if (word.empty() || word.starts_with('-'))
      return Uncacheable(Uncached::kUnsupportedArgument, "the cache does not know " + word);
    return Argument{.role = Role::kInput, .values = {word}};
  }
  if (group->role == Role::kOtherAction)
    return Uncacheable(Uncached::kNotACompile, "with " + word + " it compiles no shader");
  Argument argument{.role = group->role,
                    .flag = std::string(name),
                    .is_joined = word.size() > name.size(),
                    .has_slash = word.starts_with('/')};
  if (argument.is_joined) {
    argument.values = {word.substr(name.size())};
    return argument;
  }
  const size_t count = CountValues(group->form, rest);
  if (count > rest.size() || (count > 0 && rest.front().empty()))
    return Uncacheable(Uncached::kUnsupportedArgument, word + " lacks a value");
  argument.values.assign(rest.begin(), rest.begin() + count);
  rest = rest.subspan(count);
  return argument;
}

absl::Status CheckOneInput(const CommandLine& line) {
  const size_t inputs = line.ValuesOf(Role::kInput).size();
  if (inputs == 0) return Uncacheable(Uncached::kNotACompile, "it has no input");
  if (inputs > 1)
    return Uncacheable(Uncached::kSeveralInputs, "it has several inputs, such as " +
                                                     line.ValuesOf(Role::kInput).front() + " and " +
                                                     line.ValuesOf(Role::kInput).back());
  if (const Argument* late = line.Find(Role::kInputSetting); late > line.Find(Role::kInput))
    return Uncacheable(Uncached::kUnsupportedArgument, late->flag + " comes after the input");
  return absl::OkStatus();
}

absl::Status CheckOutputs(const CommandLine& line) {
  if (line.ValuesOf(Role::kOutput).size() > 1)
    return Uncacheable(Uncached::kUnsupportedArgument, "it has several outputs");
  for (const Argument& argument : line.arguments) {
    if (NamesPath(argument.role) && argument.value() == "-")
      return Uncacheable(Uncached::kStandardStream, "it writes to standard output");
  }
  if (line.compiler == Compiler::kGlslang &&
      line.Find({"-V", "-V100", "-G", "-G100", "-H", "--client", "--target-env"}) == nullptr)
    return Uncacheable(Uncached::kNotACompile, "without -V it only checks the source");
  if (line.compiler != Compiler::kSlangc) return absl::OkStatus();
  // For other targets slangc runs further compilers, and -o belongs to the -entry before it.
  const auto count = [&](const char* flag) {
    return std::ranges::count(line.arguments, flag, &Argument::flag);
  };
  const Argument* const output = line.Find(Role::kOutput);
  const bool is_spirv = count("-target") == 0
                            ? output != nullptr && output->value().ends_with(".spv")
                            : line.ValueOf("-target") == "spirv";
  if (!is_spirv || count("-target") > 1)
    return Uncacheable(Uncached::kUnsupportedArgument, "its only target must be spirv");
  if (count("-entry") > 1 && output != nullptr && output < line.Find({"-entry"}))
    return Uncacheable(Uncached::kUnsupportedArgument, "-o comes between its entry points");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CommandLine> CommandLine::Parse(Compiler compiler, const Words& words) {
  const auto is_control = [](char c) { return absl::ascii_iscntrl(c) && c != '\t'; };
  if (std::ranges::any_of(std::views::join(words), is_control))
    return Uncacheable(Uncached::kUnsupportedArgument, "an argument holds a control character");
  CommandLine line{compiler};
  for (WordSpan rest = words; !rest.empty();) {
    // DXC passes over empty arguments, and scripts rely on that.
    if (compiler == Compiler::kDxc && rest.front().empty()) {
      rest = rest.subspan(1);
      continue;
    }
    ASSIGN_OR_RETURN(line.arguments.emplace_back(), TakeArgument(compiler, rest));
  }
  RETURN_IF_ERROR(CheckOneInput(line));
  RETURN_IF_ERROR(CheckOutputs(line));
  return line;
}

Words CommandLine::ToWords() const {
  Words words;
  for (const Argument& argument : arguments) {
    std::string flag = argument.flag;
    if (argument.has_slash) flag.front() = '/';
    if (argument.is_joined) {
      words.push_back(flag + argument.value());
      continue;
    }
    if (!flag.empty()) words.push_back(flag);
    words.insert(words.end(), argument.values.begin(), argument.values.end());
  }
  return words;
}

const Argument* CommandLine::Find(Role role) const {
  const auto found = std::ranges::find(arguments.rbegin(), arguments.rend(), role, &Argument::role);
  return found == arguments.rend() ? nullptr : &*found;
}

const Argument* CommandLine::Find(std::initializer_list<std::string_view> flags) const {
  const auto found = std::find_if(arguments.rbegin(), arguments.rend(), [&](const Argument& each) {
    return std::ranges::count(flags, each.flag) > 0;
  });
  return found == arguments.rend() ? nullptr : &*found;
}

std::string CommandLine::ValueOf(std::string_view flag) const {
  const Argument* const found = Find({flag});
  return found == nullptr || found->values.empty() ? "" : found->value();
}

Words CommandLine::ValuesOf(Role role) const {
  Words values;
  for (const Argument& argument : arguments) {
    if (argument.role == role) values.push_back(argument.value());
  }
  return values;
}

const Argument* CommandLine::MainOutput() const {
  const Argument* const output = Find(Role::kOutput);
  return output != nullptr ? output : Find({"-Fh", "-Fc"});
}

bool NamesPath(Role role) {
  return role == Role::kIncludeFolder || role == Role::kInput || role == Role::kDataFile ||
         role == Role::kDepfile || IsOutput(role);
}

bool IsOutput(Role role) { return role == Role::kOutput || role == Role::kSideOutput; }

bool IsAboutDepfile(Role role) {
  return role == Role::kDepfileWanted || role == Role::kDepfile || role == Role::kDepfileTarget;
}

}  // namespace shadercache::command

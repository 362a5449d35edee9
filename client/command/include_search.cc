#include "client/command/include_search.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "client/command/conditions.h"
#include "client/command/statements.h"
#include "client/source/text_file.h"
#include "proto/command/bundle.h"
#include "proto/command/uncached.h"
#include "proto/size_limits.h"
#include "storage/platform.h"

namespace shadercache::command {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxIncludeDepth = 200;
constexpr size_t kMaxFilesEntered = 100'000;

bool IsRooted(const std::string& path) { return platform::PathFromUtf8(path).has_root_path(); }

// What a compiler puts before the name of a file that lies beside `path`.
std::string LeadBeside(Compiler compiler, const std::string& path) {
  std::string lead = path.substr(0, WithSlashes(path).rfind('/') + 1);
  if (compiler == Compiler::kGlslc || compiler == Compiler::kSlangc) return lead;
  while (compiler == Compiler::kDxc && lead.ends_with("//")) lead.pop_back();
  return lead.empty() ? "./" : lead;
}

// Likewise for a file in an include folder.
std::string LeadWithin(Compiler compiler, std::string folder) {
  if (compiler == Compiler::kGlslang || !WithSlashes(folder).ends_with('/')) folder += '/';
  const bool gains_dot =
      compiler == Compiler::kDxc && !IsRooted(folder) && !WithSlashes(folder).starts_with("./");
  return gains_dot ? "./" + folder : folder;
}

std::string SpellingOf(Compiler compiler, const Inclusion& inclusion, const Words& earlier,
                       const Words& folders) {
  return (inclusion.beside ? LeadBeside(compiler, earlier[*inclusion.beside])
                           : LeadWithin(compiler, folders[*inclusion.folder])) +
         inclusion.name;
}

// One #if with its #elif and #else.
struct Conditional {
  Truth outside = Truth::kTrue;
  Truth earlier_branch = Truth::kFalse;
};

class IncludeSearch {
 public:
  IncludeSearch(const CommandLine& line, const fs::path& working_folder)
      : compiler_(line.compiler),
        working_folder_(working_folder),
        folders_(line.ValuesOf(Role::kIncludeFolder)) {
    for (const std::string& define : line.ValuesOf(Role::kDefine)) {
      const size_t end = define.find_first_of("=(");
      const std::string name = define.substr(0, end);
      // Compilers differ on a macro with no value, and on one that is given twice.
      const bool has_body =
          end != std::string::npos && define[end] == '=' && !macros_.IsMentioned(name);
      macros_.Define(name, has_body ? std::optional(define.substr(end + 1)) : std::nullopt);
    }
    for (const std::string& name : line.ValuesOf(Role::kUndefine)) macros_.Forget(name);
  }

  absl::StatusOr<FoundFiles> Run(const CommandLine& line, const std::optional<std::string>& text) {
    for (const std::string& define : line.ValuesOf(Role::kDefine)) {
      RETURN_IF_ERROR(NoteBuiltInMacros(define));
      RETURN_IF_ERROR(FindProbed({"define", define}));
    }
    const std::string& input = line.input();
    RETURN_IF_ERROR(Add({}, input, text ? *text : source::ReadFile(PathOf(input))));
    RETURN_IF_ERROR(Enter(0, Truth::kTrue));
    return std::move(found_);
  }

 private:
  fs::path PathOf(const std::string& spelling) const {
    return working_folder_ / platform::PathFromUtf8(spelling);
  }

  absl::Status NoteBuiltInMacros(const std::string& text) {
    for (const char* macro : {"__FILE__", "__BASE_FILE__"})
      found_.names_itself = found_.names_itself || absl::StrContains(text, macro);
    for (const std::string macro : {"__TIME__", "__DATE__", "__TIMESTAMP__"}) {
      if (absl::StrContains(text, macro))
        return Uncacheable(Uncached::kTimeMacro, "it uses " + macro);
    }
    return absl::OkStatus();
  }

  absl::Status Add(Inclusion inclusion, const std::string& spelling,
                   absl::StatusOr<std::string> bytes) {
    if (!bytes.ok()) {
      return Uncacheable(
          absl::IsNotFound(bytes.status()) ? Uncached::kUnreadableInput : Uncached::kTooLarge,
          spelling + ": " + std::string(bytes.status().message()));
    }
    total_bytes_ += bytes->size();
    if (total_bytes_ > kMaxBlobBytes || spellings_.size() == kMaxSourceFiles)
      return Uncacheable(Uncached::kTooLarge, "its files are over the limit of 64 MiB or 4096");
    const absl::StatusOr<std::string> text = source::PlainText(*bytes);
    if (!text.ok()) {
      return Uncacheable(Uncached::kUnreadableInput,
                         spelling + ": " + std::string(text.status().message()));
    }
    RETURN_IF_ERROR(NoteBuiltInMacros(*text));
    statements_[spellings_.size()] = StatementsOf(*text, compiler_ == Compiler::kSlangc);
    numbers_[spelling] = spellings_.size();
    spellings_.push_back(spelling);
    found_.inclusions.push_back(std::move(inclusion));
    found_.bytes[spelling] = *std::move(bytes);
    return absl::OkStatus();
  }

  // The places in which the compiler looks, in its order.
  std::vector<Inclusion> PlacesFor(const std::string& name, bool is_quoted) const {
    std::vector<Inclusion> places;
    // DXC and glslang go on to the files that included this one, as MSVC does.
    for (auto file = stack_.rbegin(); is_quoted && file != stack_.rend(); ++file) {
      places.push_back({.beside = *file, .name = name});
      if (compiler_ == Compiler::kGlslc) break;
    }
    for (size_t i = 0; i < folders_.size(); ++i) places.push_back({.folder = i, .name = name});
    return places;
  }

  // Gives the number of each file that the name may mean.
  absl::StatusOr<std::vector<size_t>> Find(std::string name, bool is_quoted) {
    name = WithSlashes(name);
    if (compiler_ != Compiler::kGlslc) std::ranges::replace(name, '\\', '/');
    if (IsRooted(name))
      return Uncacheable(Uncached::kUnsupportedPath, "it includes the absolute path " + name);
    // Slang's rules depend on its version and language, so it gets every file of that name.
    const bool takes_all = compiler_ == Compiler::kSlangc;
    std::vector<size_t> numbers;
    for (Inclusion& place : PlacesFor(name, is_quoted || takes_all)) {
      const std::string spelling = SpellingOf(compiler_, place, spellings_, folders_);
      if (!numbers_.contains(spelling)) {
        if (!platform::IsFile(PathOf(spelling))) continue;
        place.is_certain = false;
        RETURN_IF_ERROR(Add(place, spelling, source::ReadFile(PathOf(spelling))));
      }
      numbers.push_back(numbers_.at(spelling));
      if (!takes_all) break;
    }
    return numbers;
  }

  // `operand` starts with a quote, an angle bracket or a macro's name.
  absl::StatusOr<std::vector<size_t>> FindOperand(const std::string& operand) {
    const auto is_literal = [](const std::string& text) {
      return text.starts_with('"') || text.starts_with('<');
    };
    const std::string text = is_literal(operand) ? operand : macros_.TextOf(operand).value_or("");
    const size_t end = text.find(text.starts_with('<') ? '>' : '"', 1);
    if (!is_literal(text) || end == std::string::npos)
      return Uncacheable(Uncached::kComputedInclude, "it is not known what file is " + operand);
    return Find(text.substr(1, end - 1), text.starts_with('"'));
  }

  absl::Status Include(const std::string& operand, Truth is_reached, bool is_module = false) {
    ASSIGN_OR_RETURN(const std::vector<size_t> numbers, FindOperand(operand));
    for (const size_t number : numbers) {
      found_.inclusions[number].is_printed_normalized =
          compiler_ == Compiler::kSlangc && !is_module;
      RETURN_IF_ERROR(Enter(number, numbers.size() == 1 ? is_reached : Truth::kUnknown));
    }
    return absl::OkStatus();
  }

  // The compiler must find there what it would find here. A probe within a macro looks beside the
  // file that uses the macro, which this search does not follow.
  absl::Status FindProbed(const Statement& statement) {
    constexpr std::string_view kProbe = "__has_include";
    const auto& [name, text] = statement;
    const bool is_condition = name == "if" || name == "elif";
    for (size_t at = 0; (at = text.find(kProbe, at)) != std::string::npos;) {
      const std::string_view before = std::string_view(text).substr(0, at);
      const bool only_names_it =
          is_condition ? before.substr(0, before.find_last_not_of(" \t(") + 1).ends_with("defined")
                       : at == 0;
      at = std::min(text.find_first_not_of(" \t", at + kProbe.size()), text.size());
      if (only_names_it) continue;
      if (!is_condition || text[at] != '(')
        return Uncacheable(Uncached::kComputedInclude, "it is not known what this probes: " + text);
      const size_t start = std::min(text.find_first_not_of(" \t", at + 1), text.size());
      RETURN_IF_ERROR(FindOperand(text.substr(start)).status());
    }
    return absl::OkStatus();
  }

  // A module sees none of its importer's macros, and a compiled one holds absolute paths.
  absl::Status Import(const std::string& module) {
    const bool is_path = module.starts_with('"');
    std::string stem =
        is_path ? module.substr(1, module.size() - 2) : absl::StrReplaceAll(module, {{".", "/"}});
    if (stem.ends_with(".slang")) stem.resize(stem.rfind('.'));
    for (const std::string& name : std::set{stem, absl::StrReplaceAll(stem, {{"_", "-"}})}) {
      for (const Inclusion& place : PlacesFor(name + ".slang-module", /*is_quoted=*/true)) {
        const std::string spelling = SpellingOf(compiler_, place, spellings_, folders_);
        if (platform::IsFile(PathOf(spelling)))
          return Uncacheable(Uncached::kUnreadableInput, "it imports the compiled " + spelling);
      }
      RETURN_IF_ERROR(Include('"' + name + ".slang\"", Truth::kUnknown, /*is_module=*/true));
    }
    return absl::OkStatus();
  }

  void ChangeMacro(const Statement& statement, Truth is_reached) {
    const std::string& text = statement.text;
    const size_t end = std::min(text.find_first_of(" \t("), text.size());
    const std::string name = text.substr(0, end);
    if (is_reached == Truth::kUnknown) return macros_.Forget(name);
    if (statement.name == "undef") return macros_.Undefine(name);
    const std::string body(absl::StripAsciiWhitespace(text.substr(end)));
    macros_.Define(name, text[end] == '(' ? std::nullopt : std::optional(body));
  }

  Truth ConditionOf(const std::vector<Statement>& statements, size_t index) const {
    const auto& [name, text] = statements[index];
    // Slang's modules each have macros of their own.
    if (compiler_ == Compiler::kSlangc) return Truth::kUnknown;
    if (name == "else") return Truth::kTrue;
    if (!name.ends_with("def")) return macros_.Evaluate(text);
    const std::string macro = text.substr(0, text.find_first_of(" \t"));
    // Many an include guard has a name such as compilers give their own macros.
    const bool is_guard = index == 0 && statements.size() > 2 && !macros_.IsMentioned(macro) &&
                          statements[1].name == "define" && statements[1].text == macro &&
                          statements[2].name != "endif";
    const Truth is_defined = is_guard ? Truth::kFalse : macros_.IsDefined(macro);
    return name.ends_with("ndef") ? Not(is_defined) : is_defined;
  }

  absl::Status Obey(const Statement& statement, Truth is_reached) {
    const auto& [name, text] = statement;
    if (name == "include") return Include(text, is_reached);
    if (name == "include_next")
      return Uncacheable(Uncached::kComputedInclude, "it uses #include_next");
    if (name == kImport) return Import(text);
    if (name == "define" || name == "undef") ChangeMacro(statement, is_reached);
    // glslang passes over this pragma.
    if (name == "pragma" && text == "once" && compiler_ == Compiler::kDxc)
      once_[NormalPath(WithSlashes(spellings_[stack_.back()]))] = is_reached;
    return absl::OkStatus();
  }

  absl::Status Follow(const std::vector<Statement>& statements, Truth is_reached) {
    std::vector<Conditional> open;
    for (size_t i = 0; i < statements.size(); ++i) {
      const std::string& name = statements[i].name;
      if (name.starts_with("if")) open.push_back({is_reached});
      const bool is_branch = (name.starts_with("if") || name.starts_with("el")) && !open.empty();
      if ((is_branch ? open.back().outside : is_reached) != Truth::kFalse)
        RETURN_IF_ERROR(FindProbed(statements[i]));
      if (is_branch) {
        auto& [outside, earlier_branch] = open.back();
        const Truth condition = outside == Truth::kFalse ? outside : ConditionOf(statements, i);
        is_reached = And(outside, And(Not(earlier_branch), condition));
        earlier_branch = Or(earlier_branch, condition);
      } else if (name == "endif" && !open.empty()) {
        is_reached = open.back().outside;
        open.pop_back();
      } else if (is_reached != Truth::kFalse) {
        RETURN_IF_ERROR(Obey(statements[i], is_reached));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Enter(size_t number, Truth is_reached) {
    const std::string file = NormalPath(WithSlashes(spellings_[number]));
    if (const auto once = once_.find(file); once != once_.end())
      is_reached = And(is_reached, Not(once->second));
    if (is_reached == Truth::kFalse) return absl::OkStatus();
    if (is_reached == Truth::kTrue) {
      found_.inclusions[number].is_certain = true;
    } else {
      // With the same macros it would lead to the same files, and a guard that is unknown ends no
      // cycle.
      const auto [latest, is_first] = guessed_at_.try_emplace(file, macros_.changes());
      if (!is_first && std::exchange(latest->second, macros_.changes()) == macros_.changes())
        return absl::OkStatus();
    }
    if (stack_.size() == kMaxIncludeDepth || ++entered_ > kMaxFilesEntered)
      return Uncacheable(Uncached::kTooLarge, "its includes do not end");
    stack_.push_back(number);
    RETURN_IF_ERROR(Follow(statements_.at(number), is_reached));
    stack_.pop_back();
    return absl::OkStatus();
  }

  const Compiler compiler_;
  const fs::path& working_folder_;
  const Words folders_;
  FoundFiles found_;
  Macros macros_;
  // These are by the number of the inclusion, and the other way round.
  Words spellings_;
  std::map<size_t, std::vector<Statement>> statements_;
  std::map<std::string, size_t> numbers_;
  std::vector<size_t> stack_;
  // These are by normal paths.
  std::map<std::string, Truth> once_;
  std::map<std::string, size_t> guessed_at_;
  size_t total_bytes_ = 0;
  size_t entered_ = 0;
};

}  // namespace

Words SpellInclusions(Compiler compiler, const std::vector<Inclusion>& inclusions,
                      const std::string& input, const Words& folders) {
  Words spellings = {input};
  for (size_t i = 1; i < inclusions.size(); ++i)
    spellings.push_back(SpellingOf(compiler, inclusions[i], spellings, folders));
  return spellings;
}

absl::StatusOr<FoundFiles> SearchIncludes(const CommandLine& line, const fs::path& working_folder,
                                          const std::optional<std::string>& input_text) {
  // A pipe that had been read would be empty for the compiler.
  const fs::path input = working_folder / platform::PathFromUtf8(line.input());
  if (!input_text && !platform::IsFile(input))
    return Uncacheable(Uncached::kUnreadableInput, line.input() + " is no file");
  return IncludeSearch(line, working_folder).Run(line, input_text);
}

std::string WithSlashes(std::string path) {
  std::ranges::replace(path, static_cast<char>(fs::path::preferred_separator), '/');
  return path;
}

}  // namespace shadercache::command

#include "client/command/gather_command.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/status_macros.h"
#include "client/command/include_search.h"
#include "client/source/text_file.h"
#include "proto/command/uncached.h"
#include "storage/platform.h"

namespace shadercache::command {
namespace {

namespace fs = std::filesystem;

constexpr char kOutputFolder[] = "shadercache-output/";

std::string FolderPartOf(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// The folder that an inclusion's search started from: 0 for the input's, then each include folder.
// `path` gets the way from there.
size_t OriginOf(const std::vector<Inclusion>& inclusions, size_t number, std::string& path) {
  path = inclusions[number].name;
  while (inclusions[number].beside) {
    number = *inclusions[number].beside;
    path.insert(0, FolderPartOf(inclusions[number].name));
  }
  return inclusions[number].folder ? *inclusions[number].folder + 1 : 0;
}

// In a bundle the input comes after the settings that apply to it, and macros in one order.
int RankOf(Role role) {
  if (role == Role::kInputSetting) return 0;
  if (role == Role::kInput) return 1;
  if (role == Role::kDefine || role == Role::kUndefine) return 3;
  return role == Role::kIncludeFolder ? 4 : IsOutput(role) ? 5 : 2;
}

// Debug information records the order of macros.
void MakeCanonical(CommandLine& line) {
  // Without a second input, glslc does the same with or without -c.
  std::erase_if(line.arguments, [](const Argument& each) { return each.flag == "-c"; });
  for (Argument& argument : line.arguments) {
    argument.has_slash = false;
    if (argument.role == Role::kDefine) argument.flag = "-D";
    if (argument.values.size() == 1 && !argument.flag.ends_with('=') && argument.flag != "-W")
      argument.is_joined = argument.flag == "-D" || argument.flag == "-I" || argument.flag == "-U";
  }
  const bool sorts_macros =
      line.Find(Role::kUndefine) == nullptr && line.Find(Role::kDebugInfo) == nullptr;
  std::ranges::stable_sort(line.arguments, {}, [&](const Argument& each) {
    const std::string name = each.role == Role::kDefine && sorts_macros ? each.value()
                             : IsOutput(each.role)                      ? each.flag
                                                                        : "";
    return std::pair(RankOf(each.role), name.substr(0, name.find_first_of("=(")));
  });
}

class CommandGatherer {
 public:
  CommandGatherer(const CommandLine& line, const fs::path& working_folder, FoundFiles found,
                  bool is_exact)
      : line_(line),
        is_exact_(is_exact),
        working_folder_(working_folder),
        found_(std::move(found)),
        // DXC's -fcgl prints its input's name.
        keeps_paths_(line.Find(Role::kDebugInfo) != nullptr || found_.names_itself ||
                     line.Find({"-fcgl"}) != nullptr),
        // It writes its whole command line into debug information.
        keeps_arguments_(keeps_paths_ && line.compiler == Compiler::kDxc) {}

  absl::StatusOr<GatheredCommand> Run() {
    if (is_exact_ && line_.compiler == Compiler::kSlangc && line_.Find(Role::kDebugInfo) != nullptr)
      return Uncacheable(Uncached::kUnsupportedPath, "its debug information holds absolute paths");
    ASSIGN_OR_RETURN(const Words starts, keeps_paths_ ? StartsAsTyped() : StartsUnderRoots());
    RETURN_IF_ERROR(AddSources(starts));
    gathered_.bundle.is_exact = is_exact_;
    CommandLine& line = gathered_.bundle.line = line_;
    auto start = starts.begin();
    for (Argument& argument : line.arguments) {
      if (argument.role == Role::kInput) argument.values = {starts.front()};
      if (argument.role == Role::kIncludeFolder) argument.values = {*++start};
    }
    std::erase_if(line.arguments, [](const Argument& each) {
      return IsAboutDepfile(each.role) ||
             (each.role == Role::kIncludeFolder && each.value().empty());
    });
    if (!keeps_arguments_) MakeCanonical(line);
    for (Argument& argument : line.arguments) {
      if (argument.role == Role::kDataFile) RETURN_IF_ERROR(AddDataFile(argument));
      if (IsOutput(argument.role)) RETURN_IF_ERROR(AddOutput(argument));
    }
    return std::move(gathered_);
  }

 private:
  // Normal, with no slash at its end.
  fs::path Absolute(const std::string& path) const {
    const fs::path whole = (working_folder_ / platform::PathFromUtf8(path)).lexically_normal();
    return whole.has_filename() ? whole : whole.parent_path();
  }

  // As it was typed if that is relative, as ccache's base_dir has it otherwise.
  absl::StatusOr<std::string> Relative(const std::string& typed) const {
    std::string path = WithSlashes(typed);
    if (platform::PathFromUtf8(path).has_root_path()) {
      if (is_exact_)
        return Uncacheable(Uncached::kUnsupportedPath,
                           "its output may hold the absolute path " + typed);
      const bool is_folder = path.ends_with('/');
      path = Absolute(path).lexically_relative(Absolute(".")).generic_string();
      if (is_folder && !path.empty()) path += '/';
    }
    if (!path.empty() && LevelsUp(path)) return path;
    return Uncacheable(Uncached::kUnsupportedPath, typed + " has no way from the working folder");
  }

  // Both give the input and each include folder as the bundle spells them.
  absl::StatusOr<Words> StartsAsTyped() const {
    Words starts = line_.ValuesOf(Role::kIncludeFolder);
    starts.insert(starts.begin(), line_.input());
    for (std::string& start : starts) {
      ASSIGN_OR_RETURN(start, Relative(start));
    }
    return starts;
  }

  // Each tree of folders that the files span gets a numbered name. An include folder in which
  // nothing was found is left empty.
  absl::StatusOr<Words> StartsUnderRoots() const {
    std::vector<fs::path> origins = {Absolute(line_.input()).parent_path()};
    for (const std::string& folder : line_.ValuesOf(Role::kIncludeFolder))
      origins.push_back(Absolute(folder));
    std::vector<fs::path> tops(origins.size());
    const auto holds = [](const fs::path& folder, const fs::path& path) {
      return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
    };
    for (size_t number = 0; number < found_.inclusions.size(); ++number) {
      std::string path;
      const size_t origin = OriginOf(found_.inclusions, number, path);
      fs::path top = origins[origin];
      for (size_t up = LevelsUp(path).value_or(0); up > 0; --up) top = top.parent_path();
      if (!holds(tops[origin], top)) tops[origin] = top;
    }
    std::vector<fs::path> roots;
    Words starts(origins.size());
    for (size_t origin = 0; origin < origins.size(); ++origin) {
      if (tops[origin].empty()) continue;
      fs::path root = tops[origin];
      for (const fs::path& top : tops) root = holds(top, root) ? top : root;
      const size_t number = std::ranges::find(roots, root) - roots.begin();
      if (number == roots.size()) roots.push_back(root);
      starts[origin] = NormalPath(absl::StrCat(
          "root", number, "/", origins[origin].lexically_relative(root).generic_string()));
    }
    starts.front() += "/" + Absolute(line_.input()).filename().string();
    return starts;
  }

  absl::Status AddSources(const Words& starts) {
    const Words local = SpellInclusions(line_.compiler, found_.inclusions, line_.input(),
                                        line_.ValuesOf(Role::kIncludeFolder));
    const Words bundled = SpellInclusions(line_.compiler, found_.inclusions, starts.front(),
                                          {starts.begin() + 1, starts.end()});
    for (size_t i = 0; i < local.size(); ++i) {
      std::string& bytes = found_.bytes.at(local[i]);
      // So that a checkout on Windows shares with one on Linux. UTF-16 has zeros.
      if (!keeps_paths_ && bytes.find('\0') == std::string::npos)
        absl::StrReplaceAll({{"\r\n", "\n"}}, &bytes);
      RETURN_IF_ERROR(AddFile(local[i], bundled[i], std::move(bytes)));
      MappedPath source{local[i], bundled[i], found_.inclusions[i].is_certain};
      if (found_.inclusions[i].is_printed_normalized) {
        source.local = platform::PathFromUtf8(source.local).lexically_normal().generic_string();
        source.bundled = NormalPath(source.bundled);
      }
      gathered_.sources.push_back(std::move(source));
    }
    return absl::OkStatus();
  }

  absl::Status AddFile(const std::string& local, const std::string& bundled, std::string bytes) {
    // Past a link, ".." leads elsewhere than it does in a bundle.
    const bool passes_link = local.find("..") != std::string::npos &&
                             platform::RealPath(working_folder_ / platform::PathFromUtf8(local)) !=
                                 platform::RealPath(Absolute(local));
    const auto [file, is_new] = gathered_.bundle.files.try_emplace(NormalPath(bundled), bytes);
    if (passes_link || !LevelsUp(bundled) || (!is_new && file->second != bytes))
      return Uncacheable(Uncached::kUnsupportedPath, "a bundle cannot hold the path " + local);
    AddFoldersOn(bundled);
    return absl::OkStatus();
  }

  void AddFoldersOn(const std::string& path) {
    for (size_t at = 0; (at = path.find("/../", at)) != std::string::npos; ++at) {
      const std::string folder = NormalPath(path.substr(0, at));
      if (!folder.empty()) gathered_.bundle.folders.insert(folder);
    }
  }

  absl::Status AddDataFile(Argument& argument) {
    const std::string local = argument.value();
    const fs::path path = working_folder_ / platform::PathFromUtf8(local);
    absl::StatusOr<std::string> bytes =
        platform::IsFile(path) ? source::ReadFile(path) : absl::NotFoundError("");
    if (!bytes.ok()) return Uncacheable(Uncached::kUnreadableInput, "cannot read " + local);
    ASSIGN_OR_RETURN(argument.values.front(),
                     keeps_arguments_
                         ? Relative(local)
                         : absl::StrCat("shadercache-data/", gathered_.data_files.size()));
    gathered_.data_files.push_back(local);
    return AddFile(local, argument.value(), *std::move(bytes));
  }

  absl::Status AddOutput(Argument& argument) {
    const std::string local = argument.value();
    // slangc tells its target from the extension.
    const char* const extension =
        line_.compiler == Compiler::kSlangc && argument.flag == "-o" ? ".spv" : "";
    ASSIGN_OR_RETURN(argument.values.front(),
                     keeps_arguments_
                         ? Relative(local)
                         : absl::StrCat(kOutputFolder, gathered_.outputs.size(), extension));
    AddFoldersOn(argument.value());
    std::vector<MappedPath>& outputs = gathered_.outputs;
    const bool is_main = &argument == gathered_.bundle.line.MainOutput();
    outputs.insert(is_main ? outputs.begin() : outputs.end(), {local, argument.value()});
    return absl::OkStatus();
  }

  const CommandLine& line_;
  const bool is_exact_;
  const fs::path& working_folder_;
  FoundFiles found_;
  const bool keeps_paths_;
  const bool keeps_arguments_;
  GatheredCommand gathered_;
};

// What glslc and glslangValidator write to if they are not told. Empty if that is not a file.
std::string DefaultOutputOf(const CommandLine& line) {
  const fs::path input = platform::PathFromUtf8(line.input()).filename();
  const bool has_language = input.extension() == ".glsl" || input.extension() == ".hlsl";
  if (line.compiler == Compiler::kGlslang) {
    const std::string extension = (has_language ? input.stem() : input).extension().string();
    const std::string stage = line.Find({"-S"}) != nullptr ? "." + line.ValueOf("-S") : extension;
    return stage.empty() ? "" : stage.substr(1) + ".spv";
  }
  if (line.compiler != Compiler::kGlslc || line.Find({"-S", "-mfmt="}) != nullptr) return "";
  if (line.Find({"-c"}) == nullptr) return line.Find({"-MD"}) == nullptr ? "a.spv" : "";
  const bool has_stage =
      std::ranges::count(std::array{".vert", ".frag", ".comp", ".geom", ".tesc", ".tese"},
                         input.extension().string()) > 0;
  return has_stage ? input.string() + ".spv" : "";
}

}  // namespace

Words GatheredCommand::PathsRead() const {
  Words paths;
  for (const MappedPath& source : sources) paths.push_back(source.local);
  paths.insert(paths.end(), data_files.begin(), data_files.end());
  return paths;
}

absl::StatusOr<GatheredCommand> GatherCommand(const CommandLine& line,
                                              const GatherSettings& settings) {
  if (line.MainOutput() == nullptr) {
    CommandLine completed = line;
    completed.arguments.push_back({Role::kOutput, "-o", {DefaultOutputOf(line)}});
    if (!completed.arguments.back().value().empty()) return GatherCommand(completed, settings);
    return Uncacheable(Uncached::kStandardStream, "it names no file to write its shader to");
  }
  const fs::path working_folder = platform::Absolute(settings.working_folder / ".");
  if (!working_folder.has_root_path())
    return Uncacheable(Uncached::kUnsupportedPath, "its working folder is gone");
  ASSIGN_OR_RETURN(FoundFiles found, SearchIncludes(line, working_folder, settings.input_text));
  return CommandGatherer(line, working_folder, std::move(found), settings.is_exact).Run();
}

absl::StatusOr<GatheredCommand> CommandTemplate::Gather(const std::string& input,
                                                        const GatherSettings& settings) const {
  const Compiler compiler = *CompilerOfIdentity(identity);
  const std::string output_flag = compiler == Compiler::kDxc ? "-Fo" : "-o";
  Words words = arguments;
  words.push_back(input.starts_with('-') ? "./" + input : input);
  const auto is_output = [&](const std::string& word) {
    return word.starts_with(output_flag) || word.starts_with("/Fo");
  };
  if (std::ranges::none_of(arguments, is_output)) words.insert(words.end(), {output_flag, "a.spv"});
  ASSIGN_OR_RETURN(const CommandLine line, CommandLine::Parse(compiler, words));
  ASSIGN_OR_RETURN(GatheredCommand gathered,
                   GatherCommand(line, {settings.working_folder, settings.input_text, is_exact}));
  gathered.bundle.identity = identity;
  return gathered;
}

}  // namespace shadercache::command

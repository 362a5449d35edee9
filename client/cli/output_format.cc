#include "client/cli/output_format.h"

#include <absl/strings/str_replace.h>

#include "base/choice_option.h"
#include "client/cli/fail.h"
#include "client/cli/file_kind.h"
#include "client/cli/files.h"
#include "client/cli/folder_walk.h"
#include "client/cli/local_daemon.h"
#include "client/cli/output_set.h"
#include "client/rpc/batch_exchange.h"
#include "client/source/text_file.h"
#include "proto/command/word_list.h"
#include "proto/source/bundle.h"
#include "storage/platform.h"

namespace shadercache::cli {
namespace {

constexpr uint32_t kGlslcWordsPerLine = 4;

bool IsSourceFile(const std::string& path, const SourceSettings& settings) {
  if (!platform::IsFile(path)) return false;
  const InputKind kind = KindOfNamedFile(path, source::ReadFile(path).value_or(""), settings);
  return kind == InputKind::kSource || kind == InputKind::kCommand;
}

// As glslc names it: a.frag becomes a.frag.spv, and a.glsl becomes a.spv.
std::string DefaultResultName(const std::filesystem::path& input, const char* extension) {
  const bool has_language = input.extension() == ".glsl" || input.extension() == ".hlsl";
  return (has_language ? input.stem() : input.filename()).string() + extension;
}

absl::StatusOr<std::string> AssemblyOf(std::string_view module, const std::string& server,
                                       const Arguments& arguments) {
  const RequestSettings settings{.options = {.front_end = {.disassemble = true}},
                                 .project = arguments.settings.project};
  const RequestedShader request{Digest::Of(module), module};
  const Connection connection(server, arguments.credentials);
  const Connection::Lease channels = connection.Borrow();
  absl::StatusOr<ServedShader> served;
  BatchExchange(*channels, settings, {.deadline = arguments.deadline}, {&request, 1},
                [&](size_t, absl::StatusOr<ServedShader> result) { served = std::move(result); })
      .Run(*channels);
  RETURN_IF_ERROR(served.status());
  return served->shader->artifact().data();
}

}  // namespace

void AddOutputFormatFlags(CLI::App& command, Arguments& arguments) {
  OutputFormat& format = arguments.format;
  CLI::Option* const assembly = command.add_flag("-S", format.is_assembly, "Write SPIR-V assembly");
  CLI::Option* const preprocess = command.add_flag_callback(
      "-E", [&] { arguments.settings.options.front_end.flags.push_back(SourceFlag::kPreprocess); },
      "Only preprocess");
  AddChoice(command, "--mfmt", format.words, std::array{"bin", "num", "c"},
            "Write the words as they are, as a list of numbers, or as a C initializer")
      ->excludes(assembly, preprocess);
  assembly->excludes(preprocess);
  command.add_flag("-M,--MM", format.only_dependencies, "Only print a rule for Make")
      ->excludes("--MD");
  command.add_flag("--MP", arguments.depfile.has_phony_targets,
                   "Add an empty rule for each include");
}

void CompleteOutput(Arguments& arguments) {
  const OutputFormat& format = arguments.format;
  const std::vector<std::string>& paths = arguments.paths;
  const bool preprocesses = arguments.settings.options.front_end.Has(SourceFlag::kPreprocess);
  if ((preprocesses || format.is_assembly) && (paths.size() > 1 || IsFolder(paths.front())))
    throw CLI::ValidationError(preprocesses ? "-E" : "-S", "it takes one file");
  if (!arguments.out.empty()) return;
  // A module could be replaced by its own result, which nobody would have asked for.
  const auto is_source = [&](const std::string& path) {
    return IsSourceFile(path, arguments.source);
  };
  if (!std::ranges::all_of(paths, is_source)) throw CLI::RequiredError("--output");
  arguments.out = preprocesses || format.only_dependencies ? kStandardOutput
                  : format.is_assembly           ? DefaultResultName(paths.front(), ".spvasm")
                  : paths.size() > 1             ? "./"
                  : arguments.source.is_unlinked ? DefaultResultName(paths.front(), ".spv")
                                                 : "a.spv";
}

absl::StatusOr<std::string> Formatted(const Arguments& arguments, const Input& input,
                                      std::string_view artifact) {
  if (arguments.settings.options.front_end.Has(SourceFlag::kPreprocess))
    return absl::StrReplaceAll(std::string(artifact), {{source::kMainName, input.paths().front()}});
  if (arguments.format.is_assembly) {
    absl::StatusOr<std::string> text = AssemblyOf(artifact, arguments.server, arguments);
    const bool falls_back = arguments.fallback && absl::IsUnavailable(text.status());
    return falls_back ? AssemblyOf(artifact, FindLocalDaemon().value_or(""), arguments) : text;
  }
  if (arguments.format.words == WordFormat::kBinary) return std::string(artifact);
  const bool is_braced = arguments.format.words == WordFormat::kInitializer;
  v1::WordList layout;
  layout.set_head(is_braced ? "{" : "");
  layout.set_tail(is_braced ? "}\n" : "\n");
  layout.set_words_per_line(kGlslcWordsPerLine);
  layout.set_line_break("\n");
  return command::WriteWordList(artifact, layout);
}

int PrintDependencies(const Arguments& arguments) {
  DepfileSettings settings = arguments.depfile;
  if (settings.file.empty()) settings.file = arguments.out;
  OutputSet outputs;
  outputs.Add(settings.file, "the depfile");
  Depfiles depfiles(settings);
  for (const std::string& path : arguments.paths) {
    const absl::StatusOr<Input> input = Input::Read(path, arguments.source);
    if (!input.ok())
      return Fail(absl::NotFoundError(absl::StrCat(path, ": ", input.status().message())));
    if (const auto overwritten = outputs.FindOverwritten(input->paths()))
      return Fail(absl::FailedPreconditionError(overwritten->input + ": " + overwritten->message));
    depfiles.Add(DefaultResultName(path, ".spv"), input->paths());
  }
  const absl::Status written = depfiles.Write();
  return written.ok() ? 0 : Fail(written);
}

}  // namespace shadercache::cli

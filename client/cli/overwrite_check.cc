#include "client/cli/overwrite_check.h"

#include "client/cli/file_kind.h"

namespace shadercache::cli {
namespace {

// Whether the task's output is its own input, and stays a binary of the same kind.
bool IsInPlace(const FileTask& task, const Arguments& arguments) {
  const std::optional<FileId> output = FileIdOf(task.output);
  if (!output || output != FileIdOf(task.input)) return false;
  const absl::StatusOr<Input> input = Input::Read(task.input, arguments.source);
  // A file that cannot be read fails by itself, and is left alone.
  if (!input.ok()) return true;
  const InputKind kind = KindOf(input->bytes());
  return kind == InputKind::kSpirv ||
         (kind == InputKind::kContainer && !arguments.settings.options.front_end.to_spirv);
}

OutputSet ListOutputs(const Arguments& arguments, OutputKind kind, const WorkList& work) {
  OutputSet outputs;
  const auto add_depfile = [&](const std::string& output) {
    if (const auto depfile = arguments.depfile.PathFor(output))
      outputs.Add(*depfile, "the depfile");
  };
  if (kind == OutputKind::kPack) {
    outputs.Add(arguments.out, "the pack");
    add_depfile(arguments.out);
    return outputs;
  }
  for (const FileTask& task : work.tasks) {
    if (!task.problem.ok()) continue;
    if (!IsInPlace(task, arguments)) outputs.Add(task.output, "the output");
    add_depfile(task.output.string());
  }
  return outputs;
}

std::vector<std::string> ListInputs(FileTask& task, const SourceSettings& settings, bool is_only) {
  std::vector<std::string> paths = {task.input.string()};
  if (!task.shadowed.empty()) paths.push_back(task.shadowed.string());
  if (!task.problem.ok()) return paths;
  // A pipe can be read only once. Other files are read again later, so that memory stays bounded.
  std::error_code absent;
  const bool keeps = is_only || !std::filesystem::is_regular_file(task.input, absent);
  // A binary includes nothing.
  if (!keeps &&
      KindOfFoundFile(task.input, settings).value_or(InputKind::kSource) != InputKind::kSource) {
    return paths;
  }
  const auto input = std::make_shared<absl::StatusOr<Input>>(Input::Read(task.input, settings));
  if (input->ok())
    paths.insert(paths.end(), (*input)->paths().begin() + 1, (*input)->paths().end());
  if (keeps) task.preloaded = input;
  return paths;
}

}  // namespace

std::optional<OverwrittenInput> FindOverwrittenInput(const Arguments& arguments, OutputKind kind,
                                                     WorkList& work) {
  const OutputSet outputs = ListOutputs(arguments, kind, work);
  if (outputs.empty()) return std::nullopt;
  for (FileTask& task : work.tasks) {
    const std::vector<std::string> inputs =
        ListInputs(task, arguments.source, work.tasks.size() == 1);
    if (auto overwritten = outputs.FindOverwritten(inputs)) return overwritten;
  }
  return outputs.FindOverwritten(arguments.credentials.files);
}

}  // namespace shadercache::cli

#include "client/cli/input.h"

#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "client/cli/file_kind.h"
#include "client/cli/text.h"
#include "client/command/gather_command.h"
#include "client/launcher/local_compiler.h"
#include "client/source/text_file.h"
#include "proto/valid_utf8.h"

namespace shadercache::cli {

void ApplyToSource(Options& options, SourceSettings& settings) {
  settings.names_are_paths = options.front_end.Has(SourceFlag::kDebugInfo);
  if (settings.compiler.empty()) return;
  for (const std::string& define : std::exchange(options.front_end.defines, {}))
    settings.compiler_arguments.push_back("-D" + define);
}

absl::StatusOr<Input> Input::ReadCommand(const std::filesystem::path& path,
                                         const SourceSettings& settings) {
  if (settings.language != SHC_LANGUAGE_AUTOMATIC || settings.stage != 0)
    return absl::InvalidArgumentError(
        "a compiler takes the language and stage as its own arguments");
  ASSIGN_OR_RETURN(const launcher::LocalCompiler compiler,
                   launcher::CompilerNamed(settings.compiler));
  const std::filesystem::path& start = settings.working_folder;
  const auto from_start = [&](const std::filesystem::path& each) {
    return (start.empty() || each.is_absolute() != start.is_absolute()
                ? each
                : each.lexically_relative(start))
        .string();
  };
  command::CommandTemplate command{compiler.identity, settings.compiler_arguments,
                                   launcher::WantsExactOutput()};
  for (const std::string& folder : settings.include_folders)
    command.arguments.push_back("-I" + from_start(folder));
  ASSIGN_OR_RETURN(const command::GatheredCommand gathered,
                   command.Gather(from_start(path), {start}));
  Input input;
  input.bytes_ = Encode(gathered.bundle);
  for (const std::string& each : gathered.PathsRead())
    input.paths_.push_back((start / each).string());
  return input;
}

absl::StatusOr<Input> Input::Read(const std::filesystem::path& path,
                                  const SourceSettings& settings) {
  if (!settings.compiler.empty()) return ReadCommand(path, settings);
  Input input;
  ASSIGN_OR_RETURN(input.bytes_, source::ReadFile(path));
  input.paths_ = {path.string()};
  if (KindOfNamedFile(path, input.bytes_, settings) != InputKind::kSource) return input;
  const std::vector<const char*> folders = Pointers(settings.include_folders);
  const shc::Profile profile = settings.names_are_paths
                                   ? shc::MakeProfile({.struct_size = sizeof(shc_profile_desc),
                                                       .source_flags = SHC_SOURCE_DEBUG_INFO})
                                   : nullptr;
  input.source_ = shc::ReadSource({.struct_size = sizeof(shc_source_desc),
                                   .path = input.paths_.front().c_str(),
                                   .text = input.bytes_.data(),
                                   .text_size = input.bytes_.size(),
                                   .include_folders = folders.data(),
                                   .include_folder_count = folders.size(),
                                   .language = settings.language,
                                   .stage = settings.stage,
                                   .profile = profile.get()});
  if (input.source_ == nullptr) return absl::InvalidArgumentError(shc_last_error());
  input.paths_.assign(input.source_->paths, input.source_->paths + input.source_->file_count);
  return input;
}

std::string_view Input::bytes() const {
  if (source_ == nullptr) return bytes_;
  return {static_cast<const char*>(source_->code), source_->code_size};
}

std::vector<std::string> Input::Locate(const std::string& message) const {
  const auto locate = [&](const std::string& line) {
    for (size_t i = 0; source_ != nullptr && i < paths_.size(); ++i) {
      const std::string name = ValidUtf8(source_->names[i]);
      if (line.starts_with(name + ":")) return paths_[i] + line.substr(name.size());
    }
    return paths_.front() + ": " + line;
  };
  if (source_ == nullptr && KindOf(bytes_) != InputKind::kCommand) return {locate(message)};
  std::vector<std::string> lines = absl::StrSplit(message, '\n');
  for (std::string& line : lines) line = locate(line);
  return lines;
}

}  // namespace shadercache::cli

#include "client/library/source.h"

#include "base/status_macros.h"
#include "client/library/profile.h"
#include "client/library/sized.h"
#include "client/source/gather.h"
#include "proto/command/uncached.h"
#include "proto/identity/stages.h"
#include "proto/size_limits.h"
#include "storage/platform.h"

namespace shadercache::library {
namespace {

absl::StatusOr<source::GatherOptions> GatherOptionsOf(const shc_source_desc& desc) {
  if (desc.path == nullptr && desc.text == nullptr)
    return absl::InvalidArgumentError("the source has no path or text");
  if (desc.language > SHC_LANGUAGE_HLSL || (desc.stage != 0 && FindStage(desc.stage) == nullptr))
    return absl::InvalidArgumentError("the source has a language or stage that the library lacks");
  source::GatherOptions options{.path = platform::PathFromUtf8(OrEmpty(desc.path)),
                                .stage = desc.stage};
  if (desc.text != nullptr)
    options.text.emplace(static_cast<const char*>(desc.text), desc.text_size);
  if (desc.language != SHC_LANGUAGE_AUTOMATIC)
    options.language = static_cast<source::Language>(desc.language - SHC_LANGUAGE_GLSL);
  ASSIGN_OR_RETURN(const auto folders, ReadTexts(desc.include_folders, desc.include_folder_count,
                                                 kMaxSourceFiles, "include folders"));
  for (const std::string& folder : folders)
    options.include_folders.push_back(platform::PathFromUtf8(folder));
  return options;
}

// Each gives the bundle, and adds the paths and then the names to `texts`.
absl::StatusOr<std::string> BundleSource(const source::GatherOptions& options,
                                         std::vector<std::string>& texts) {
  ASSIGN_OR_RETURN(const source::Gathered gathered, source::Gather(options));
  for (const std::filesystem::path& path : gathered.paths) texts.push_back(platform::Utf8Of(path));
  for (const source::File& file : gathered.bundle.files) texts.push_back(file.name);
  return Encode(gathered.bundle);
}

absl::StatusOr<std::string> BundleCommand(command::CommandTemplate command,
                                          const source::GatherOptions& options,
                                          std::vector<std::string>& texts) {
  if (options.path.empty() || options.language || options.stage != 0)
    return absl::InvalidArgumentError("for a compiler, source has a path and no language or stage");
  for (const std::filesystem::path& folder : options.include_folders)
    command.arguments.push_back("-I" + folder.string());
  const absl::StatusOr<command::GatheredCommand> gathered =
      command.Gather(options.path.string(), {.input_text = options.text});
  if (command::ReasonOf(gathered.status()) == command::Uncached::kUnreadableInput)
    return absl::NotFoundError(gathered.status().message());
  RETURN_IF_ERROR(gathered.status());
  for (const command::MappedPath& source : gathered->sources) texts.push_back(source.local);
  for (const command::MappedPath& source : gathered->sources) texts.push_back(source.bundled);
  return Encode(gathered->bundle);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Source>> Source::Read(const shc_source_desc* given) {
  ASSIGN_OR_RETURN(const shc_source_desc desc,
                   ReadGrownStruct(given, "shc_source_desc", offsetof(shc_source_desc, profile)));
  ASSIGN_OR_RETURN(source::GatherOptions options, GatherOptionsOf(desc));
  const Profile& profile = desc.profile == nullptr ? Profile::Default() : *desc.profile->shared;
  options.names_are_paths = profile.settings.options.front_end.Has(SourceFlag::kDebugInfo);
  auto made = std::make_unique<Source>();
  ASSIGN_OR_RETURN(made->bundle_, profile.command
                                      ? BundleCommand(*profile.command, options, made->texts_)
                                      : BundleSource(options, made->texts_));
  for (const std::string& text : made->texts_) made->pointers_.push_back(text.c_str());
  const size_t count = made->texts_.size() / 2;
  static_cast<shc_source&>(*made) = {sizeof(shc_source),      made->bundle_.data(),
                                     made->bundle_.size(),    made->pointers_.data(),
                                     &made->pointers_[count], count};
  return made;
}

}  // namespace shadercache::library

#include "client/library/source.h"

#include "base/status_macros.h"
#include "client/library/sized.h"
#include "client/source/gather.h"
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

}  // namespace

absl::StatusOr<std::unique_ptr<Source>> Source::Read(const shc_source_desc* desc) {
  RETURN_IF_ERROR(CheckStruct(desc, "shc_source_desc").status());
  ASSIGN_OR_RETURN(const source::GatherOptions options, GatherOptionsOf(*desc));
  ASSIGN_OR_RETURN(const source::Gathered gathered, source::Gather(options));
  auto made = std::make_unique<Source>();
  made->bundle_ = Encode(gathered.bundle);
  for (const std::filesystem::path& path : gathered.paths) made->texts_.push_back(path.string());
  for (const source::File& file : gathered.bundle.files) made->texts_.push_back(file.name);
  for (const std::string& text : made->texts_) made->pointers_.push_back(text.c_str());
  const size_t count = gathered.paths.size();
  static_cast<shc_source&>(*made) = {sizeof(shc_source),      made->bundle_.data(),
                                     made->bundle_.size(),    made->pointers_.data(),
                                     &made->pointers_[count], count};
  return made;
}

}  // namespace shadercache::library

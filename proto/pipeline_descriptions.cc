#include "proto/pipeline_descriptions.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/status_macros.h"
#include "proto/size_limits.h"

namespace shadercache {
namespace {

constexpr size_t kMaxFeatures = 128;
constexpr size_t kMaxCauses = 64;

absl::Status CheckDescription(const v1::DeviceSetup& setup, const v1::RecordedPipeline& pipeline) {
  if (pipeline.id().size() != Digest::kSize)
    return absl::InvalidArgumentError("a pipeline's id has 32 bytes");
  if (pipeline.objects().empty()) return absl::OkStatus();
  const auto is_well_formed = [](const v1::PipelineObject& object) {
    return object.kind() != 0 && v1::PipelineObject::Kind_IsValid(object.kind()) &&
           (!IsModule(object) || object.content().size() == Digest::kSize);
  };
  if (pipeline.ByteSizeLong() > kMaxDescriptionBytes ||
      !std::ranges::all_of(pipeline.objects(), is_well_formed) ||
      !IsPipeline(pipeline.objects().rbegin()->kind()))
    return absl::InvalidArgumentError("a pipeline's description is malformed, or over 2 MiB");
  if (PipelineId(setup, pipeline).view() == pipeline.id()) return absl::OkStatus();
  return absl::InvalidArgumentError("a pipeline's description does not match its id");
}

}  // namespace

std::string LabelOf(v1::PipelineObject::Kind kind, uint64_t name) {
  return absl::StrCat(InfoOf(kind).name, " ", absl::Hex(name, absl::kZeroPad16));
}

Digest PipelineId(const v1::DeviceSetup& setup, const v1::RecordedPipeline& pipeline) {
  std::string text = absl::StrCat("shadercache pipeline 1\n", setup.api_version(), " ",
                                  setup.has_swap() ? static_cast<int>(setup.swap()) : -1, " ",
                                  absl::StrJoin(setup.features(), ","), "\n");
  for (const v1::PipelineObject& object : pipeline.objects()) {
    absl::StrAppend(&text, static_cast<int>(object.kind()), " ", object.name(), " ",
                    object.content().size(), "\n", object.content());
  }
  return Digest::Of(text);
}

absl::Status CheckRecording(const v1::RecordPipelinesRequest& request) {
  const v1::PipelineApplication& application = request.application();
  const auto is_short = [](const std::string& text) {
    return text.size() <= kMaxNameBytes && text.find('\0') == std::string::npos;
  };
  if (application.name().empty() || !is_short(application.name()) ||
      !is_short(application.application_name()) || !is_short(application.engine_name()))
    return absl::InvalidArgumentError(
        "an application's name has from 1 to 1,024 bytes, and no zero");
  const v1::DeviceSetup& setup = request.setup();
  const auto is_word = [&](const std::string& name) {
    return is_short(name) && std::ranges::all_of(name, absl::ascii_isalnum);
  };
  if (static_cast<size_t>(setup.features_size()) > kMaxFeatures ||
      !std::ranges::all_of(setup.features(), is_word) || !v1::VerifyPolicy_IsValid(setup.swap()))
    return absl::InvalidArgumentError("the device's setup is malformed");
  if (static_cast<size_t>(request.pipelines_size()) > kMaxBatchItems ||
      request.unrecorded().size() > kMaxCauses ||
      !std::ranges::all_of(request.unrecorded(),
                           [&](const auto& cause) { return is_short(cause.first); }))
    return absl::InvalidArgumentError(
        "a request holds at most 1,024 pipelines, and 64 short causes");
  for (const v1::RecordedPipeline& pipeline : request.pipelines())
    RETURN_IF_ERROR(CheckDescription(setup, pipeline));
  return absl::OkStatus();
}

}  // namespace shadercache

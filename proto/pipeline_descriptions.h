#pragma once

// What clients and the daemon must agree on about the messages of pipelines.proto.

#include <array>
#include <span>
#include <string>

#include <absl/status/status.h>

#include "proto/identity/digest.h"
#include "shadercache/v1/pipelines.pb.h"

namespace shadercache {

inline constexpr size_t kMaxDescriptionBytes = 2 << 20;

/// A kind of object, and how a Fossilize archive has it.
struct ObjectKind {
  v1::PipelineObject::Kind kind;
  /// For people.
  const char* name;
  uint32_t tag;
  const char* key;
};
inline constexpr std::array<ObjectKind, 9> kObjectKinds = {
    {{v1::PipelineObject::KIND_SAMPLER, "sampler", 1, "samplers"},
     {v1::PipelineObject::KIND_SET_LAYOUT, "set layout", 2, "setLayouts"},
     {v1::PipelineObject::KIND_PIPELINE_LAYOUT, "pipeline layout", 3, "pipelineLayouts"},
     {v1::PipelineObject::KIND_SHADER_MODULE, "module", 4, "shaderModules"},
     {v1::PipelineObject::KIND_RENDER_PASS, "render pass", 5, "renderPasses"},
     {v1::PipelineObject::KIND_RENDER_PASS_2, "render pass", 5, "renderPasses2"},
     {v1::PipelineObject::KIND_GRAPHICS_PIPELINE, "graphics", 6, "graphicsPipelines"},
     {v1::PipelineObject::KIND_COMPUTE_PIPELINE, "compute", 7, "computePipelines"},
     {v1::PipelineObject::KIND_RAY_TRACING_PIPELINE, "ray tracing", 9, "raytracingPipelines"}}};

inline const ObjectKind& InfoOf(v1::PipelineObject::Kind kind) { return kObjectKinds.at(kind - 1); }
inline bool IsPipeline(v1::PipelineObject::Kind kind) {
  return kind >= v1::PipelineObject::KIND_GRAPHICS_PIPELINE;
}
inline bool IsModule(const v1::PipelineObject& object) {
  return object.kind() == v1::PipelineObject::KIND_SHADER_MODULE;
}

/// "graphics 0123456789abcdef".
std::string LabelOf(v1::PipelineObject::Kind kind, uint64_t name);

/// It does not look at the pipeline's own `id`.
Digest PipelineId(const v1::DeviceSetup& setup, const v1::RecordedPipeline& pipeline);

/// Checks all that needs no knowledge of Vulkan, and returns InvalidArgument.
absl::Status CheckRecording(const v1::RecordPipelinesRequest& request);

}  // namespace shadercache

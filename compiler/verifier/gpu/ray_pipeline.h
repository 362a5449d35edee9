#pragma once

#include "compiler/verifier/gpu/pipelines.h"

namespace shadercache::verifier {

bool IsRayStage(spv::ExecutionModel model);

/// A ray-tracing pipeline around one stage. The device must have such pipelines.
absl::StatusOr<Pipeline> MakeRayPipeline(Scope& scope, VkPipelineLayout layout,
                                         const spirv::Index& index, const spirv::EntryPoint& entry);

}  // namespace shadercache::verifier

#pragma once

#include "compiler/spirv/index.h"
#include "compiler/verifier/gpu/descriptors.h"

namespace shadercache::verifier {

struct Pipeline {
  VkPipeline handle = VK_NULL_HANDLE;
  /// Null for compute. Its first attachments are `InputAttachments`.
  VkRenderPass render_pass = VK_NULL_HANDLE;
};

std::vector<const Image*> InputAttachments(const Descriptors& descriptors);

/// `name` must outlive the result.
absl::StatusOr<VkPipelineShaderStageCreateInfo> MakeStage(Scope& scope, const spirv::Module& module,
                                                          spv::ExecutionModel model,
                                                          const char* name);

/// A pipeline around one entry point of a valid module, with whatever attributes, attachments and
/// partner stage its interface asks for. `scope` owns it.
/// Returns Unimplemented if the entry point is past the device's limits, or the driver refuses it.
absl::StatusOr<Pipeline> MakePipeline(Scope& scope, const Descriptors& descriptors,
                                      const spirv::Index& index, const spirv::EntryPoint& entry);

}  // namespace shadercache::verifier

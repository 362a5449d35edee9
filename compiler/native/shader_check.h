#pragma once

#include <span>

#include "compiler/native/device.h"

namespace shadercache::native {

/// Whether a module may be given to the device's driver. Returns InvalidArgument if it is invalid,
/// and FailedPrecondition if the GPU lacks what it needs. A module that is newer than the validator
/// is let through.
absl::Status CheckModule(const Device& device, std::span<const uint32_t> words);

/// Whether the module, which has passed that check, has the stage's entry point.
absl::Status CheckEntryPoint(std::span<const uint32_t> words,
                             const VkPipelineShaderStageCreateInfo& stage);

}  // namespace shadercache::native

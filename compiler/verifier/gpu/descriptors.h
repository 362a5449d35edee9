#pragma once

#include <vector>

#include "compiler/verifier/gpu/images.h"

namespace shadercache::verifier {

/// A plan's resources on the device, bound in one set.
struct Descriptors {
  VkPipelineLayout layout = VK_NULL_HANDLE;
  VkDescriptorSet set = VK_NULL_HANDLE;
  std::vector<Image> images;
};

/// `scope` owns all that it makes, and `plan` must outlive the result.
/// Returns Unimplemented, naming the limit, for a plan that the device cannot bind.
absl::StatusOr<Descriptors> MakeDescriptors(Scope& scope, Memory& memory, const Plan& plan);

}  // namespace shadercache::verifier

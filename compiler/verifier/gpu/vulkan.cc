#include "compiler/verifier/gpu/vulkan.h"

#include <absl/strings/str_cat.h>

namespace shadercache::verifier {

absl::Status Checked(const char* call, VkResult result) {
  switch (result) {
    case VK_SUCCESS:
      return absl::OkStatus();
    case VK_ERROR_DEVICE_LOST:
      return absl::UnavailableError(absl::StrCat(call, " lost the device"));
    case VK_TIMEOUT:
      return absl::UnavailableError(absl::StrCat(call, " timed out"));
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return absl::UnavailableError(absl::StrCat(call, " ran out of memory"));
    default:
      return absl::UnimplementedError(absl::StrCat(call, " failed with VkResult ", result));
  }
}

}  // namespace shadercache::verifier

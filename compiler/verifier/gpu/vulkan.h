#pragma once

#include <absl/status/status.h>
#include <volk.h>

namespace shadercache::verifier {

/// OK for VK_SUCCESS. Otherwise it names the call, and is Unavailable where the device or its
/// memory is gone, which may pass, and Unimplemented where the driver refused.
absl::Status Checked(const char* call, VkResult result);

/// Puts `link` into the pNext chain of `head`.
template <typename Head, typename Link>
void Chain(Head& head, Link& link) {
  link.pNext = const_cast<void*>(static_cast<const void*>(head.pNext));
  head.pNext = &link;
}

}  // namespace shadercache::verifier

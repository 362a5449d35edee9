#pragma once

#include "compiler/verifier/gpu/memory.h"
#include "compiler/verifier/trials/state.h"

namespace shadercache::verifier {

/// Every device has this many.
inline constexpr VkSampleCountFlagBits kSamples = VK_SAMPLE_COUNT_4_BIT;

/// An image whose texels come from, and may go back to, a span of the state. Shaders see it in
/// the general layout.
struct Image {
  VkImage image = VK_NULL_HANDLE;
  VkImageView view = VK_NULL_HANDLE;
  const Binding* binding = nullptr;
  Span contents;
};

/// Returns Unimplemented if the device lacks the format for this use.
absl::StatusOr<Image> MakeImage(Scope& scope, Memory& memory, const Binding& binding,
                                Span contents);

/// `buffer` holds `state`.
void RecordFill(const Device& device, VkCommandBuffer commands, const Image& image, VkBuffer buffer,
                const State& state);
void RecordReadBack(const Device& device, VkCommandBuffer commands, const Image& image,
                    VkBuffer buffer);

}  // namespace shadercache::verifier

#pragma once

#include <string>

#include <absl/container/inlined_vector.h>

#include "proto/vulkan/structures.h"

namespace shadercache::vulkan {

/// The addresses of members, and of links of chains, that Vulkan ignores. They may hold anything,
/// even a dangling pointer, so they are not read.
using Ignored = absl::InlinedVector<const void*, 24>;

/// What a create info refers to.
class References {
 public:
  virtual ~References() = default;

  /// The name of the object whose handle is at `place`, or 0 for none.
  virtual uint64_t NameOf(HandleType type, const void* place) = 0;
  /// The JSON of a conversion's create info, which Fossilize puts in place of its handle.
  virtual std::string_view ConversionOf(const VkSamplerYcbcrConversionInfo& info) = 0;
  /// For a link that descriptions cannot hold.
  virtual void NoteUnknownLink(VkStructureType type) = 0;
};

/// Writes a create info in Fossilize's form. Equal create infos give equal text. It is fast enough
/// for a game's own threads.
std::string WriteJson(const void* info, const Ignored& ignored, References& references);

/// With its quotes. `text` must be UTF-8.
std::string JsonString(std::string_view text);

}  // namespace shadercache::vulkan

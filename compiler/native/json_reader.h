#pragma once

#include <deque>
#include <functional>
#include <vector>

#include <absl/status/statusor.h>
#include <nlohmann/json_fwd.hpp>

#include "proto/vulkan/structures.h"

namespace shadercache::native {

/// Makes create infos from Fossilize's JSON, and owns them. Safe on any text: every list is as long
/// as its count says. Whether the values make sense is left to others.
class JsonReader {
 public:
  /// Gives the handle for an object's name, which is not 0.
  using Resolve = std::function<absl::StatusOr<uint64_t>(vulkan::HandleType, uint64_t name)>;

  explicit JsonReader(Resolve resolve) : resolve_(std::move(resolve)) {}

  /// Returns InvalidArgument, with the member at fault, or Unimplemented for an unknown link.
  absl::StatusOr<void*> Read(VkStructureType type, std::string_view text);

 private:
  using Json = nlohmann::json;

  char* Allocate(size_t bytes);
  absl::Status ReadStructure(const vulkan::Structure& structure, const Json& json, char* start,
                             int depth);
  absl::Status ReadMember(const vulkan::Structure& owner, const vulkan::Member& member,
                          const Json& json, char* start, int depth);
  absl::Status ReadElement(const vulkan::Member& member, const Json& json, char* place, int depth);
  absl::Status ReadChain(const Json& json, VkBaseOutStructure* last, int depth);

  const Resolve resolve_;
  std::deque<std::vector<uint64_t>> blocks_;
};

}  // namespace shadercache::native

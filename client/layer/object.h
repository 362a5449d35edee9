#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proto/identity/digest.h"
#include "shadercache/v1/pipelines.pb.h"

namespace shadercache::layer {

/// The description of one of the game's Vulkan objects. It lasts while the game has the object, or
/// while a description that uses it does.
struct Object {
  struct Subpass {
    bool has_colour = false;
    bool has_depth = false;
  };

  v1::PipelineObject::Kind kind;
  /// A hash of `content`, which holds the names of all that it uses.
  uint64_t name = 0;
  /// JSON, or a module's SPIR-V.
  std::string content;
  std::vector<std::shared_ptr<const Object>> uses;
  /// Why it, or something that it uses, cannot be recorded.
  std::string problem;

  /// Of a render pass.
  std::vector<Subpass> subpasses;
  /// Of a graphics pipeline: whether it always discards before rasterization.
  bool discards = false;
  /// Of a module. Only the uploader touches it, which spares the game's threads the hashing.
  mutable std::optional<Digest> digest;
};

using SharedObject = std::shared_ptr<const Object>;

}  // namespace shadercache::layer

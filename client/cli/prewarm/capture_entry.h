#pragma once

// Reads the entries of a Fossilize archive as far as the command must. The rest is left to the
// daemon's sandbox.

#include <optional>
#include <string_view>
#include <vector>

#include "proto/vulkan/structures.h"

namespace shadercache::cli {

using ObjectName = std::pair<vulkan::HandleType, uint64_t>;

struct CapturedObject {
  v1::PipelineObject::Kind kind;
  uint64_t name;
  /// Part of the payload.
  std::string_view json;
  std::vector<ObjectName> uses;
};

/// Nothing if the payload holds no object of a known kind. It builds no tree, since an archive has
/// tens of thousands.
std::optional<CapturedObject> ScanObject(std::string_view payload);

/// The hashes of an application's entry and of an object that it made. Nothing if it is malformed.
std::optional<std::pair<uint64_t, uint64_t>> ScanLink(std::string_view payload);

/// The application and the setup that an entry describes. Nothing if it is malformed.
std::optional<v1::RecordPipelinesRequest> ReadApplication(std::string_view payload);

}  // namespace shadercache::cli

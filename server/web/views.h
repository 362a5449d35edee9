#pragma once

#include <nlohmann/json.hpp>

#include "server/core/core.h"

// What the web page shows, as page/views.d.ts describes it. Only that page may rely on these
// shapes.

namespace shadercache::views {

using Json = nlohmann::ordered_json;

/// Returns InvalidArgument unless `span` is the name of one.
absl::StatusOr<Json> Overview(Core& core, const std::string& span);
/// Returns InvalidArgument for no text, or more than a name can have.
absl::StatusOr<Json> Search(Core& core, const std::string& text);
/// Returns NotFound, with what became of it if that is known.
absl::StatusOr<Json> Shader(Core& core, const Digest& key);

}  // namespace shadercache::views

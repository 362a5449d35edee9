#pragma once

// What the web page is given, within a grant's projects. page/views.d.ts has the shapes.

#include <map>

#include <nlohmann/json.hpp>

#include "server/core/core.h"

namespace shadercache::views {

using Json = nlohmann::ordered_json;
using Parameters = std::multimap<std::string, std::string>;

/// `span` is the name of one of `kSpans`.
absl::StatusOr<Json> Overview(Core& core, const Grant& grant, const std::string& span);

/// The unfinished first, and then the latest.
Json Jobs(Core& core, const Grant& grant);

/// The parameters are the fields of a `v1::ListRequest`.
absl::StatusOr<v1::ListRequest> ListRequestOf(const Parameters& parameters);
/// One page, of at most 500 rows.
absl::StatusOr<Json> List(Core& core, const Grant& grant, v1::ListRequest request);

absl::StatusOr<Json> Shader(Core& core, const Grant& grant, const Digest& key);

}  // namespace shadercache::views

#pragma once

// Scans the tables for the rows of a list.

#include "server/lists/list_filter.h"

namespace shadercache {

struct Match {
  /// What it is sorted by, unless that is its name.
  uint64_t rank;
  /// A shader's short key; or a request's block, times `kMaxRowsOfABlock`, and its position there.
  uint64_t place;
  const Label* label;
};

struct Matches {
  uint64_t total = 0;
  /// Those that the offset and the limit leave, in order.
  std::vector<Match> page;
};

/// For a checked request for shaders or for requests.
Matches Search(const v1::ListRequest& request, const ListFilter& filter,
               const ListIndex::Tables& tables);

v1::StoredShaders CountShaders(const ListFilter& filter, const ShaderTable& shaders,
                               bool has_device);

}  // namespace shadercache

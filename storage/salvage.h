#pragma once

#include "storage/repair.h"

namespace shadercache {

struct SalvageCounts {
  uint64_t saved = 0;
  /// The records of which something was left, but not all.
  uint64_t lost = 0;
};

/// Copies into `fresh` the records and metadata of `damaged` that can still be read, and works out
/// anew all that follows from them. A record is copied only whole, with its blobs.
absl::StatusOr<SalvageCounts> Salvage(Database& damaged, Database& fresh,
                                      const BlobOfMetadata& blob_of_metadata,
                                      const std::stop_token& stop);

}  // namespace shadercache

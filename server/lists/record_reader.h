#pragma once

#include <span>

#include "server/lists/list_search.h"

namespace shadercache {

/// Reads the records of requests that have matched. It reads ahead, so that a list that is sorted
/// by something else than time does not unpack a block for every row.
class RecordReader {
 public:
  /// The arguments must outlive it.
  RecordReader(const Store& store, std::span<const Match> matches)
      : store_(store), matches_(matches) {}

  /// Null if the record has gone. Positions must not decrease, and each record lasts until the next
  /// call.
  const internal::RequestRecord* At(size_t position);

 private:
  const Store& store_;
  const std::span<const Match> matches_;
  size_t end_ = 0;
  // By place.
  absl::flat_hash_map<uint64_t, internal::RequestRecord> records_;
};

}  // namespace shadercache

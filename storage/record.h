#pragma once

#include <array>
#include <string>
#include <vector>

#include "proto/identity/digest.h"

namespace shadercache {

/// The store counts each kind apart, and treats them all alike. These numbers are stored.
enum class RecordKind : uint8_t { kShader = 0, kRefusal = 1, kUpload = 2, kDriverCache = 3 };

/// What is kept under a key.
struct Record {
  RecordKind kind = RecordKind::kShader;
  std::string value;
  /// The blobs that must be kept for as long as it is. At most 255.
  std::vector<Digest> blobs;
};

/// What a record can be found by, besides its key.
struct Card {
  struct Tag {
    uint64_t id = 0;
    /// Orders those that have the tag.
    uint64_t rank = 0;
  };

  /// At most 255.
  std::vector<Tag> tags;
  std::string caption;
};

/// Why a record has gone. These numbers are stored.
enum class Fate : uint8_t { kEvicted = 0, kPurged = 1, kDamaged = 2 };

/// Running figures of a store.
struct Totals {
  /// By `RecordKind`.
  std::array<uint64_t, 4> records{};
  /// Of live records and compressed blobs, with their keys.
  uint64_t bytes = 0;
  /// Counts uses, and so orders them.
  uint64_t clock = 0;
  uint64_t log_head = 0;
  /// Random, so that one store's log is not taken for another's.
  uint64_t identity = 0;
  /// Fates are numbered from 0, and forgotten in that order.
  uint64_t fates_noted = 0;
  uint64_t fates_forgotten = 0;
  /// Records that are flagged for more work.
  uint64_t flagged = 0;
};

}  // namespace shadercache

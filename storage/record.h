#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "proto/identity/digest.h"

namespace shadercache {

/// The store counts each kind apart, and treats them all alike. These numbers are stored.
enum class RecordKind : uint8_t {
  kShader = 0,
  kRefusal = 1,
  kUpload = 2,
  kDriverCache = 3,
  kPipeline = 4,
  kCachePart = 5
};
inline constexpr size_t kMaxRecordKinds = 16;

/// What is kept under a key.
struct Record {
  RecordKind kind = RecordKind::kShader;
  std::string value;
  /// The blobs that are kept for as long as the record is. At most 255.
  std::vector<Digest> blobs;
};

/// What a record can be found by, besides its key.
struct IndexEntry {
  struct Tag {
    uint64_t id = 0;
    /// Orders the records that have the tag.
    uint64_t rank = 0;
  };

  /// At most 255.
  std::vector<Tag> tags;
  /// UTF-8.
  std::string name;
  std::string summary;
};

/// The project and the name under which a record was asked for.
struct RecordName {
  std::string project;
  std::string name;

  friend bool operator==(const RecordName&, const RecordName&) = default;
};
using RecordNames = std::vector<RecordName>;

/// Work that a record waits for. A mark goes when its record is replaced or erased.
enum class Mark { kNeedsCheck, kNeedsUpload };
inline constexpr std::array kMarks = {Mark::kNeedsCheck, Mark::kNeedsUpload};

/// These numbers are stored.
enum class RemovalCause : uint8_t { kEvicted = 0, kPurged = 1, kDamaged = 2 };

/// What is remembered of a record that has gone.
struct Tombstone {
  RemovalCause cause = RemovalCause::kEvicted;
  /// From `Store::Options::summarize`. It may be empty.
  std::string summary;
};

/// Running figures of a store.
struct Totals {
  uint64_t count(RecordKind kind) const { return records.at(static_cast<size_t>(kind)); }
  uint64_t count(Mark mark) const { return marked.at(static_cast<size_t>(mark)); }

  std::array<uint64_t, kMaxRecordKinds> records{};
  std::array<uint64_t, kMarks.size()> marked{};
  /// Of live records, compressed blobs and metadata, with their keys.
  uint64_t bytes = 0;
  /// The latest position that was given out in an eviction queue.
  uint64_t last_position = 0;
  /// Tombstones are numbered from 0, and forgotten in that order.
  uint64_t tombstones_added = 0;
  uint64_t tombstones_forgotten = 0;
};

}  // namespace shadercache

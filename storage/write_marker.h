#pragma once

#include <cstdint>
#include <filesystem>

#include "base/mutex.h"
#include "base/unique_fd.h"

namespace shadercache {

/// A small file beside RocksDB's own that says how far they had come. RocksDB takes a write-ahead
/// log or a manifest that is cut short for one that ends there, so only this shows the loss. It is
/// not synced, and one that is absent or damaged says nothing. Thread-safe.
class WriteMarker {
 public:
  explicit WriteMarker(std::filesystem::path database);

  /// RocksDB's sequence number after the latest write.
  uint64_t sequence() const;
  /// Whether the manifest has lost or changed bytes that it had.
  bool IsManifestDamaged() const;

  void RecordSequence(uint64_t sequence);
  /// Reads the manifest only if it has changed in name or size.
  void RecordManifest();

 private:
  struct Contents {
    uint64_t sequence = 0;
    uint64_t manifest_name_hash = 0;
    uint64_t manifest_bytes = 0;
    uint64_t manifest_hash = 0;
    uint64_t checksum = 0;

    uint64_t Checksum() const;
  };

  void Write() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::filesystem::path database_;
  mutable Mutex mutex_;
  UniqueFd file_ ABSL_GUARDED_BY(mutex_);
  Contents contents_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache

#pragma once

#include <filesystem>

#include <absl/status/statusor.h>

#include "base/unique_fd.h"

namespace shadercache {

/// The layout that docs/formats.md describes.
inline constexpr int kStoreFormat = 1;
inline constexpr char kFormatFile[] = "FORMAT";
inline constexpr char kDatabaseFolder[] = "rocksdb";

/// Creates `directory` with its FORMAT file, or checks the one that is there, before RocksDB can
/// touch anything. Returns FailedPrecondition for any other format.
absl::Status ClaimDirectory(const std::filesystem::path& directory);
/// Changes nothing, and returns NotFound for a folder that has no format yet.
absl::Status CheckFormat(const std::filesystem::path& directory);
/// Changes nothing, and fails where `ClaimDirectory` or using the store would for lack of rights.
absl::Status CheckDirectory(const std::filesystem::path& directory);

/// Keeps other daemons out for as long as the result lives. RocksDB's own lock lapses whenever the
/// database is reopened. Fails with `InUse`.
absl::StatusOr<UniqueFd> LockDirectory(const std::filesystem::path& directory);
absl::Status InUse(const std::filesystem::path& directory);

}  // namespace shadercache

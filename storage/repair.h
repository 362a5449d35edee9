#pragma once

// Replaces a damaged database with a copy of what can still be read. RocksDB can neither write over
// a block with a wrong checksum nor compact it away, and takes no more writes once it has tried.

#include <stop_token>

#include "proto/identity/digest.h"
#include "storage/database.h"

namespace shadercache {

inline constexpr char kDatabaseFolder[] = "rocksdb";

/// Is told, in a sentence, what damage was found and what it cost.
using DamageListener = std::function<void(const std::string&)>;
/// The blob to which a row of metadata refers, if any.
using BlobOfMetadata =
    std::function<std::optional<Digest>(const std::string& name, const std::string& value)>;

struct RepairOptions {
  /// The folder that holds the database's.
  std::filesystem::path directory;
  Database::Options database;
  BlobOfMetadata blob_of_metadata;
  DamageListener on_damage;
};

/// Opens the database, after any repair that it needs. If nothing can be saved, the damaged one is
/// kept beside a new one, for people to look at.
absl::StatusOr<std::unique_ptr<Database>> OpenAndRepair(const RepairOptions& options);

/// `database` can be read all the while, and must not be written. It needs room for a second copy.
absl::Status RepairOpen(const RepairOptions& options, Database& database,
                        const std::stop_token& stop);

}  // namespace shadercache

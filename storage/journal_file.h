#pragma once

// The bytes of one copy of the journal, as docs/formats.md describes them.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace shadercache::journal_file {

/// Values to set, or to delete where empty.
using Changes = std::map<std::string, std::optional<std::string>>;

/// A file starts with a snapshot, in one or more records, and each later record is one write.
struct Record {
  /// Counts up through all files that the journal has had.
  uint64_t number = 0;
  /// The numbers of the first and last record of the file's snapshot.
  uint64_t snapshot_first = 0;
  uint64_t snapshot_last = 0;
  Changes changes;
};

std::string Encode(const Record& record);

/// Adds each sound record to `records`, by number, passing over damage. Returns whether the bytes
/// end with a sound record.
bool Decode(std::string_view bytes, std::map<uint64_t, Record>& records);

}  // namespace shadercache::journal_file

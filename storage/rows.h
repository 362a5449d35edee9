#pragma once

// How the rows of the store's database are named and encoded. docs/formats.md describes each table.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "proto/identity/digest.h"

namespace shadercache::rows {

// The first byte of each key.
inline constexpr char kUsedQueue = 'a';
inline constexpr char kBlob = 'b';
inline constexpr char kAliasesOfTarget = 'c';
inline constexpr char kNames = 'e';
inline constexpr char kTombstone = 'f';
inline constexpr char kTombstoneOrder = 'g';
inline constexpr char kRefCount = 'h';
inline constexpr char kTag = 'i';
inline constexpr char kIndexEntry = 'k';
inline constexpr char kNeedsCheck = 'm';
inline constexpr char kMetadata = 'n';
inline constexpr char kTargetOfAlias = 'o';
inline constexpr char kParked = 'p';
inline constexpr char kRecord = 'r';
inline constexpr char kTotals[] = "t";
inline constexpr char kAccessStats = 'u';
inline constexpr char kPrewarmedQueue = 'w';
inline constexpr char kNeedsUpload = 'x';
// Only in format 1, until they have moved to the journal.
inline constexpr char kFormat1Log = 'l';
inline constexpr char kFormat1Pinned = 'q';
// What each row of the latter counts against the cap.
inline constexpr uint64_t kFormat1PinnedBytes = 112;

inline std::string Key(char table, const Digest& digest) { return table + digest.bytes(); }

inline Digest DigestAt(std::string_view bytes, size_t offset) {
  return Digest::Trusted(bytes.substr(std::min(offset, bytes.size()), Digest::kSize));
}

/// Big-endian, so that keys sort by number.
inline std::string Pack(const std::vector<uint64_t>& numbers) {
  std::string bytes;
  for (const uint64_t number : numbers) {
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  }
  return bytes;
}

/// The `i`th number; 0 past the end.
inline uint64_t Unpack(std::string_view bytes, size_t i) {
  uint64_t number = 0;
  for (const unsigned char byte : bytes.substr(std::min(8 * i, bytes.size()), 8))
    number = number << 8 | byte;
  return number;
}

}  // namespace shadercache::rows

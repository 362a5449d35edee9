#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>

#include "proto/identity/digest.h"

// How the ledger's rows are named and written. For its own files only.

namespace shadercache::rows {

// The first byte of each key.
inline constexpr char kAsked = 'a';
inline constexpr char kBlob = 'b';
inline constexpr char kCopy = 'c';
inline constexpr char kFate = 'f';
inline constexpr char kFateOrder = 'g';
inline constexpr char kHolders = 'h';
inline constexpr char kTagged = 'i';
inline constexpr char kCard = 'k';
inline constexpr char kLog = 'l';
inline constexpr char kFlagged = 'm';
inline constexpr char kNote = 'n';
inline constexpr char kOriginal = 'o';
inline constexpr char kPins = 'p';
inline constexpr char kPinned = 'q';
inline constexpr char kRecord = 'r';
inline constexpr char kTotals[] = "t";
inline constexpr char kUse = 'u';
inline constexpr char kPrewarmed = 'w';

inline std::string Key(char table, const Digest& digest) { return table + digest.bytes(); }

inline Digest DigestAt(std::string_view bytes, size_t offset) {
  return Digest::FromBytes(bytes.substr(std::min(offset, bytes.size()), Digest::kSize))
      .value_or(Digest());
}

/// Big-endian, so that keys sort by number.
inline std::string Pack(std::initializer_list<uint64_t> numbers) {
  std::string bytes;
  for (const uint64_t number : numbers) {
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  }
  return bytes;
}

/// The `i`th number; 0 past the end.
inline uint64_t Unpack(std::string_view bytes, size_t i) {
  uint64_t number = 0;
  for (const unsigned char byte : bytes.substr(std::min(8 * i, bytes.size()), 8)) {
    number = number << 8 | byte;
  }
  return number;
}

}  // namespace shadercache::rows

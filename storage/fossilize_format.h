#pragma once

// The layout of Steam's .foz archives.

#include <array>
#include <cstdint>
#include <string_view>

namespace shadercache::fossilize {

/// What an archive starts with. Three zeros and the version follow.
inline constexpr std::string_view kMagic =
    "\x81"
    "FOSSILIZEDB";
inline constexpr size_t kFileHeaderBytes = 16;

inline constexpr uint32_t kApplicationTag = 0;
inline constexpr uint32_t kModuleTag = 4;
/// Says which application made an object.
inline constexpr uint32_t kLinkTag = 8;

inline constexpr uint32_t kRaw = 1;
inline constexpr uint32_t kDeflate = 2;

/// The checksum covers only the payload, so any of these fields may be damaged unnoticed.
struct EntryHeader {
  /// Both are hex digits.
  std::array<char, 24> tag;
  std::array<char, 16> hash;
  uint32_t stored_size;
  uint32_t format;
  /// 0 if the payload has no checksum.
  uint32_t crc;
  uint32_t unpacked_size;
};

}  // namespace shadercache::fossilize

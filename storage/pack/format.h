#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

// The layout of a pack file: the header, the entries by id, the names by hash, the list of
// names, the dictionary and the shaders. docs/formats.md describes it.

namespace shadercache::pack {

static_assert(std::endian::native == std::endian::little, "packs are read in place");

/// The line ending reveals a file that was transferred as text.
inline constexpr std::array<char, 8> kMagic = {'S', 'C', 'P', 'A', 'C', 'K', '\r', '\n'};
inline constexpr uint32_t kVersion = 1;
/// SPIR-V is handed to a driver in place.
inline constexpr uint64_t kAlignment = 4;
/// The most that a shader unpacks to, which is the most that a daemon serves.
inline constexpr size_t kMaxShaderBytes = size_t{64} << 20;
/// The most that anything else does, such as the list of names.
inline constexpr size_t kMaxUnpackedBytes = size_t{256} << 20;

/// The first half of a request id.
using ShortId = std::array<unsigned char, 16>;

struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  /// 1 if each shader is a zstd frame of its transcoded words.
  uint32_t compressed = 0;
  uint64_t file_bytes = 0;
  uint32_t entries = 0;
  uint32_t names = 0;
  uint32_t name_list_bytes = 0;
  uint32_t dictionary_bytes = 0;
  /// The toolchain's fingerprint. With a request id it gives the key that the daemon knows the
  /// shader by.
  std::array<char, 32> fingerprint{};
  /// 1 if each shader was proved, or is its reference. Otherwise 0.
  uint16_t proved = 0;
  /// The daemon's `StoreHealth.journal_loss_id` when the pack was made.
  uint16_t journal_loss_id = 0;
  /// Covers the rest of the header.
  uint32_t checksum = 0;
};

struct Entry {
  ShortId id{};
  /// From the start of the file, in units of `kAlignment`.
  uint32_t position = 0;
  uint32_t stored_bytes = 0;
  /// Covers the id, then the unpacked shader.
  uint32_t checksum = 0;
};

struct NameSlot {
  uint64_t hash = 0;
  uint32_t entry = 0;
  /// Covers that entry's id, then the name.
  uint32_t checksum = 0;
};

static_assert(sizeof(Header) == 80 && sizeof(Entry) == 28 && sizeof(NameSlot) == 16);

/// Where the names by hash start.
constexpr uint64_t NamesOffset(uint32_t entries) {
  return (sizeof(Header) + uint64_t{entries} * sizeof(Entry) + 7) / 8 * 8;
}

/// FNV-1a, of 64 bits.
constexpr uint64_t HashOfName(std::string_view name) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

// Both are the CRC-32 of zlib.
uint32_t Checksum(const Header& header);
uint32_t Checksum(const ShortId& id, std::string_view bytes);

}  // namespace shadercache::pack

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// SPIR-V re-encoded so that it compresses well. An optimiser leaves ids all but random, so a use of
// one is written as how long ago it was defined, which repeats from shader to shader. Each word
// says how it is written, so reading needs no knowledge of instructions. docs/formats.md has the
// details.

namespace shadercache::pack {

/// The low bits of a token; the rest is its value.
enum class Token : uint32_t {
  /// The word itself.
  kLiteral,
  /// A defined id, by how many definitions ago that was.
  kRecent,
  /// A defined id, by its place among the definitions.
  kOrdinal,
  /// A definition, of the id whose distance from the last one defined is in the stream of ids.
  kNew,
  /// An id that is not defined yet, likewise by its distance from the last such one. It becomes
  /// pending.
  kForward,
  /// A pending id, counted from the latest.
  kPending,
  /// The definition of a pending id, counted likewise.
  kPendingDefinition,
  /// That many words, as their bytes.
  kRaw,
};
inline constexpr uint32_t kTokenBits = 3;
/// How far back in the list of pending ids a token may refer. An older id is written out again.
inline constexpr size_t kMaxPendingSearched = 1024;

/// No word takes more than six bytes.
constexpr size_t MaxTranscodedBytes(size_t module_bytes) { return module_bytes / 2 * 3 + 16; }

/// Takes any bytes. Those that are not SPIR-V stay as they are, behind a zero.
std::string Transcode(std::string_view module);

/// Reverses `Transcode`. Safe on any bytes; returns false if they are malformed or unpack to over
/// `max_bytes`. Its time is linear, and it takes a few times `max_bytes` of memory at most.
bool Untranscode(std::string_view coded, size_t max_bytes, std::string& module);

}  // namespace shadercache::pack

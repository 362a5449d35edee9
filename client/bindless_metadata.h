#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "proto/identity/texture_types.h"

namespace shadercache {

/// The contents of the buffer that a guarded shader checks its table against. The table itself has
/// `length` slots, and then one default texture for each of the shader's default types.
class BindlessMetadata {
 public:
  /// All slots start empty, so that reading one gives a default texture.
  explicit BindlessMetadata(uint32_t length) : words_(size_t{1} + length, kNoTextureType) {
    words_[0] = length;
  }

  uint32_t length() const { return words_[0]; }

  /// Says what a slot holds, by an id from `TextureTypeId`, or `kNoTextureType`. Returns false, and
  /// changes nothing, if there is no such slot or type.
  [[nodiscard]] bool Set(uint32_t slot, uint32_t type_id) {
    if (slot >= length() || type_id > kLastTextureType) return false;
    words_[size_t{1} + slot] = type_id;
    return true;
  }

  /// The slot of the table that must hold a type's default texture. `default_types` are those of
  /// the shader's reflection. Empty if the type is not among them.
  std::optional<uint32_t> DefaultSlot(std::span<const uint32_t> default_types,
                                      uint32_t type_id) const {
    const auto found = std::ranges::find(default_types, type_id);
    if (found == default_types.end()) return std::nullopt;
    return length() + (found - default_types.begin());
  }

  /// To be copied into the storage buffer.
  std::span<const std::byte> bytes() const { return std::as_bytes(std::span(words_)); }

 private:
  std::vector<uint32_t> words_;
};

}  // namespace shadercache

#pragma once

#include <cstdint>

// The ids by which a bindless table's metadata says what is in each slot. Engines store them and
// guarded shaders have them built in, so they never change.

namespace shadercache {

enum class TextureShape : uint32_t {
  k1D,
  k2D,
  k2DArray,
  k3D,
  kCube,
  kCubeArray,
  kMultisampled,
  kMultisampledArray,
  k1DArray,
  kBuffer,
};

/// `kDepth` is for a texture that is declared as one, or used in a depth comparison.
enum class TexelKind : uint32_t { kFloat, kInt, kUint, kDepth };

/// For a slot that holds nothing.
inline constexpr uint32_t kNoTextureType = 0;

/// Float, int and uint within each shape (1 to 30), then depth for each shape (31 to 40).
constexpr uint32_t TextureTypeId(TextureShape shape, TexelKind texels) {
  const auto number = static_cast<uint32_t>(shape);
  return texels == TexelKind::kDepth ? 31 + number : 1 + 3 * number + static_cast<uint32_t>(texels);
}

inline constexpr uint32_t kLastTextureType =
    TextureTypeId(TextureShape::kBuffer, TexelKind::kDepth);

}  // namespace shadercache

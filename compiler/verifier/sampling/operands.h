#pragma once

#include <array>

#include "compiler/verifier/plan/plan.h"
#include "compiler/verifier/sampling/matrix.h"
#include "compiler/verifier/trials/random.h"

namespace shadercache::verifier::sampling {

using Vec4 = std::array<float, 4>;

/// What a generated shader reads: a vec4 at each of these locations, as far as its form needs them.
/// `kLevel` is the bias or the LOD.
enum Input : uint32_t {
  kCoordinate,
  kLevel,
  kMinLod,
  kReference,
  kDdx,
  kDdy,
  kTexelOffset,
  kInputs
};

using Operands = std::array<Vec4, kInputs>;
/// Two pixels, and the two below them.
using Quad = std::array<Operands, 4>;

// The offsets that are constants, all within the range that Vulkan guarantees.
inline constexpr std::array<int, 3> kConstantOffset = {-3, 2, 1};
inline constexpr std::array<std::array<int, 3>, 4> kFourOffsets = {
    {{1, -2}, {-4, 0}, {3, 5}, {0, 7}}};

/// Makes up operands for which Vulkan leaves a device as little choice as it can: filter weights
/// need four bits at most, gradients are powers of two along one axis, and nothing comes near a
/// cube's edge or a tie between texels.
Quad MakeQuad(const Form& form, const ImageKind& image, const ImageShape& shape, Random& random);

}  // namespace shadercache::verifier::sampling

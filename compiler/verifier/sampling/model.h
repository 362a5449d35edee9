#pragma once

#include "compiler/verifier/sampling/operands.h"

namespace shadercache::verifier::sampling {

/// A texture behind a sampler that repeats, has no bias, and compares by less-or-equal.
struct Texture {
  ImageShape shape;
  /// Four floats each, or one for depth, in the order that `ImageShape` gives.
  const char* texels;
  /// It filters between texels and between levels. Otherwise it takes the nearest.
  bool linear;
};

/// What the "Image Operations" chapter of the Vulkan specification lets one pixel of a quad give,
/// worked out on the CPU: a result for each level of detail that a device may arrive at, the exact
/// one first. One component of a comparison counts, and two of a LOD query; the others are 0.
std::vector<Vec4> AllowedResults(const Form& form, const ImageKind& image, const Texture& texture,
                                 const Quad& quad, uint32_t pixel);

/// How far a component may be from an allowed result's.
inline constexpr float kModelTolerance = 1.F / 64;

}  // namespace shadercache::verifier::sampling

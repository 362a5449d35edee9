#pragma once

#include <array>
#include <spirv/unified1/spirv.hpp>
#include <string>
#include <vector>

// Every way in which SPIR-V can read a texture: forms of access, by kinds of image.

namespace shadercache::verifier::sampling {

enum class Access { kSample, kGather, kFetch, kQueryLod };

/// Where a sample's level of detail comes from.
enum class Lod {
  kImplicit,
  kBias,
  kExplicit,
  kZero,
  kGradients,
  /// Explicit gradients that are the coarse derivatives of the coordinates.
  kCoarseGradients,
};

/// The last two are for gathers alone.
enum class Offset { kNone, kConstant, kDynamic, kOneEach };

struct Form {
  Access access = Access::kSample;
  Lod lod = Lod::kImplicit;
  bool min_lod = false;
  bool compare = false;
  Offset offset = Offset::kNone;
  bool projective = false;
  /// The one that a gather takes, unless it compares.
  uint32_t component = 0;

  /// "bias, min LOD, compare".
  std::string Name() const;
};

struct ImageKind {
  const char* name;
  spv::Dim dim;
  bool arrayed = false;

  /// The coordinates that pick a texel within a layer.
  uint32_t axes() const {
    return dim == spv::Dim3D || dim == spv::DimCube ? 3 : dim == spv::Dim2D ? 2 : 1;
  }
};

inline constexpr ImageKind k2D = {"2D", spv::Dim2D};
inline constexpr ImageKind k2DArray = {"2D array", spv::Dim2D, true};
inline constexpr ImageKind kCube = {"cube", spv::DimCube};
inline constexpr std::array<ImageKind, 8> kImageKinds = {{{"1D", spv::Dim1D},
                                                          {"1D array", spv::Dim1D, true},
                                                          k2D,
                                                          k2DArray,
                                                          {"3D", spv::Dim3D},
                                                          kCube,
                                                          {"cube array", spv::DimCube, true},
                                                          {"buffer", spv::DimBuffer}}};

/// The 40 samples, the same 40 with projection, the gathers, the fetches and the LOD query.
std::vector<Form> Forms();

/// Whether SPIR-V and Vulkan have that form for that kind of image.
bool Allows(const Form& form, const ImageKind& image);

}  // namespace shadercache::verifier::sampling

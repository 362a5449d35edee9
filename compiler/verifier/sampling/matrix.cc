#include "compiler/verifier/sampling/matrix.h"

namespace shadercache::verifier::sampling {
namespace {

void AddSamples(bool projective, std::vector<Form>& forms) {
  for (const Lod lod : {Lod::kImplicit, Lod::kBias, Lod::kExplicit, Lod::kZero, Lod::kGradients,
                        Lod::kCoarseGradients}) {
    for (const bool min_lod : {false, true}) {
      if (min_lod && (lod == Lod::kExplicit || lod == Lod::kZero)) continue;
      for (const bool compare : {false, true}) {
        for (const Offset offset : {Offset::kNone, Offset::kConstant}) {
          forms.push_back({Access::kSample, lod, min_lod, compare, offset, projective});
        }
      }
    }
  }
}

}  // namespace

std::string Form::Name() const {
  constexpr std::array kAccesses = {"", "gather", "fetch", "LOD query"};
  constexpr std::array kLods = {"plain",    "bias",      "LOD",
                                "LOD zero", "gradients", "coarse gradients"};
  constexpr std::array kOffsets = {"", ", offset", ", dynamic offset", ", four offsets"};
  std::string name = projective ? "projective " : "";
  name += access == Access::kSample ? kLods.at(static_cast<size_t>(lod))
                                    : kAccesses.at(static_cast<size_t>(access));
  if (min_lod) name += ", min LOD";
  if (compare) name += ", compare";
  return name + kOffsets.at(static_cast<size_t>(offset));
}

std::vector<Form> Forms() {
  std::vector<Form> forms;
  AddSamples(/*projective=*/false, forms);
  AddSamples(/*projective=*/true, forms);
  for (const bool compare : {false, true}) {
    for (const Offset offset :
         {Offset::kNone, Offset::kConstant, Offset::kDynamic, Offset::kOneEach}) {
      // Between them they take every component.
      forms.push_back({.access = Access::kGather,
                       .compare = compare,
                       .offset = offset,
                       .component = static_cast<uint32_t>(offset)});
    }
  }
  for (const Offset offset : {Offset::kNone, Offset::kConstant}) {
    forms.push_back({.access = Access::kFetch, .lod = Lod::kExplicit, .offset = offset});
  }
  forms.push_back({.access = Access::kQueryLod});
  return forms;
}

bool Allows(const Form& form, const ImageKind& image) {
  const bool has_offset = form.offset != Offset::kNone;
  switch (image.dim) {
    case spv::DimBuffer:
      return form.access == Access::kFetch && !has_offset;
    case spv::DimCube:
      return form.access != Access::kFetch && !has_offset && !form.projective;
    default:
      if (form.access == Access::kGather) return image.dim == spv::Dim2D;
      if (form.compare && image.dim == spv::Dim3D) return false;
      return !form.projective || !image.arrayed;
  }
}

}  // namespace shadercache::verifier::sampling

#pragma once

#include <vector>

#include "compiler/verifier/plan/data_flow.h"
#include "compiler/verifier/plan/plan.h"

namespace shadercache::verifier {

struct ImageChoice {
  ImageShape shape;
  /// The parts of one texel.
  std::vector<Field> fields;
};

/// Picks a size and a format for an image, from its declaration and from how the shader uses it.
ImageChoice ChooseImage(const spirv::Index& index, const spirv::ImageType& type,
                        const Usage& usage);

}  // namespace shadercache::verifier

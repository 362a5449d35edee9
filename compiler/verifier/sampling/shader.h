#pragma once

#include "compiler/spirv/module.h"
#include "compiler/verifier/sampling/matrix.h"

namespace shadercache::verifier::sampling {

/// A fragment shader that reads the texture at binding 0 once, with its inputs as `Operands`, and
/// writes the result to a vec4, padded with zeros. It does so through a helper function and a
/// variable, as a front end would, so that an optimiser has to move the access.
/// `form` must be allowed on `image`.
spirv::Module MakeShader(const Form& form, const ImageKind& image);

}  // namespace shadercache::verifier::sampling

#pragma once

#include "compiler/spirv/module.h"

namespace shadercache::passes {

/// What `ShieldFloats` added.
struct FloatShield {
  bool capability = false;
  bool import = false;
};

/// Keeps spirv-opt from folding, fusing or regrouping float arithmetic, which breaks `invariant`
/// positions and float controls, and which no proof can tell from a fault.
///
/// Nearly all of its float rules stand down in a module that declares SignedZeroInfNanPreserve.
/// Those for mix and clamp do not, but they look only at the first import of GLSL.std.450, so these
/// instructions are moved to a second one.
///
/// The result is for spirv-opt alone. It lacks the capability's extension, since that would turn
/// off the removal of dead code.
FloatShield ShieldFloats(spirv::Module& module);

/// Takes `shield` out of the module, or out of what spirv-opt made of it.
void UnshieldFloats(spirv::Module& module, FloatShield shield);

}  // namespace shadercache::passes

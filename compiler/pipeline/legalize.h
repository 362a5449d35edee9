#pragma once

#include <absl/status/statusor.h>

#include "compiler/spirv/module.h"
#include "compiler/toolchain/toolchain.h"

namespace shadercache {

struct Legalized {
  spirv::Module module;
  Rules rules;
  Passes passes;
  /// It took ssa-rewrite on every variable, so the result deserves less trust.
  bool used_whole_recipe = false;
};

/// Makes a module legal with as little of the stock recipe as will do. Every pass is one more
/// chance of a fault that the verifier cannot see, since the result is what it compares against.
///
/// Returns InvalidArgument if even the whole recipe leaves it illegal.
absl::StatusOr<Legalized> Legalize(Toolchain& toolchain, const spirv::Module& module,
                                   const Options& options);

}  // namespace shadercache

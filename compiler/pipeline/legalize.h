#pragma once

#include <absl/status/statusor.h>

#include "compiler/spirv/module.h"
#include "compiler/toolchain/toolchain.h"
#include "shadercache/v1/report.pb.h"

namespace shadercache {

struct Legalized {
  spirv::Module module;
  Rules rules;
  Passes passes;
  /// Of the result against the input.
  v1::Proof proof;
};

/// Makes a module legal with as little of the stock recipe as will do, and proves the result. If a
/// pass spoils the proof, it tries to do without that pass.
///
/// Returns InvalidArgument if even the whole recipe leaves it illegal.
absl::StatusOr<Legalized> Legalize(Toolchain& toolchain, const spirv::Module& module,
                                   const Options& options);

}  // namespace shadercache

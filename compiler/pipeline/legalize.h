#pragma once

#include <optional>

#include <absl/status/statusor.h>

#include "compiler/spirv/module.h"
#include "compiler/toolchain/toolchain.h"

namespace shadercache {

struct Legalized {
  spirv::Module module;
  Rules rules;
  Passes passes;
  /// Where the proof stopped, if no way of making it legal could be proved.
  std::optional<std::string> unproved;
};

/// Makes a module legal with as little of the stock recipe as will do, and proves the result. If a
/// pass spoils the proof, it tries to do without that pass.
///
/// Returns InvalidArgument if even the whole recipe leaves it illegal.
absl::StatusOr<Legalized> Legalize(Toolchain& toolchain, const spirv::Module& module,
                                   const Options& options);

}  // namespace shadercache

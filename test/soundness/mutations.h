#pragma once

#include <optional>
#include <string>

#include "compiler/spirv/module.h"
#include "compiler/toolchain/toolchain.h"
#include "compiler/verifier/trials/random.h"

namespace shadercache::testing {

struct Mutant {
  /// "operator", "stale load" and so on.
  std::string kind;
  spirv::Module module;
};

/// A valid module that is one small change from `module`, of the sort that an optimiser might make
/// by mistake. It may well mean the same. Empty if `module` has nothing to change.
std::optional<Mutant> Mutate(const spirv::Module& module, Toolchain& validator,
                             verifier::Random& random);

}  // namespace shadercache::testing

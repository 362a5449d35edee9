#pragma once

#include <string>
#include <vector>

#include "compiler/spirv/module.h"

namespace shadercache::testing {

/// One instruction in place of another.
struct Mutation {
  /// "operator", "constant", "swizzle", "branch", "sample operand", "binding" or "dropped store".
  std::string kind;
  /// Among the instructions in blocks.
  size_t position = 0;
  spirv::Instruction replacement;
};

/// Every small fault that could be planted in `module`, to which it adds the constants that they
/// need. Some may make it invalid.
std::vector<Mutation> ListMutations(spirv::Module& module);

spirv::Module Mutate(spirv::Module module, const Mutation& mutation);

}  // namespace shadercache::testing

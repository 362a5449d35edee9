#include "compiler/passes/fold_integer_bounds.h"

#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/spirv/index.h"

namespace shadercache::passes {
namespace {

// Whether the instruction gives its first operand. Empty if it is no integer minimum or maximum.
std::optional<bool> GivesFirst(uint32_t instruction, uint32_t a, uint32_t b) {
  switch (instruction) {
    case GLSLstd450UMin:
      return a < b;
    case GLSLstd450UMax:
      return a > b;
    case GLSLstd450SMin:
      return static_cast<int32_t>(a) < static_cast<int32_t>(b);
    case GLSLstd450SMax:
      return static_cast<int32_t>(a) > static_cast<int32_t>(b);
    default:
      return std::nullopt;
  }
}

}  // namespace

void FoldIntegerBounds(spirv::Module& module) {
  // It is asked only about globals, which stay as they are.
  const spirv::Index index(module);
  ForEachInBlocks(module, [&](spirv::Instruction& each) {
    if (each.op != spv::OpExtInst || index[each.type][0] != 32) return;
    const spirv::Instruction& a = index[each[2]];
    const spirv::Instruction& b = index[each[3]];
    if (a.op != spv::OpConstant || b.op != spv::OpConstant ||
        index[each[0]].StringAt(0) != "GLSL.std.450") {
      return;
    }
    const std::optional<bool> first = GivesFirst(each[1], a[0], b[0]);
    if (!first) return;
    const spirv::Instruction& chosen = *first ? a : b;
    // An operand may differ from the result in signedness.
    each.op = chosen.type == each.type ? spv::OpCopyObject : spv::OpBitcast;
    each.operands = {chosen.id};
  });
}

}  // namespace shadercache::passes

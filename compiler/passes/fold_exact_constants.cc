#include "compiler/passes/fold_exact_constants.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/index.h"

namespace shadercache::passes {
namespace {

using Word = std::optional<uint32_t>;

Word FoldBound(uint32_t instruction, uint32_t a, uint32_t b) {
  switch (instruction) {
    case GLSLstd450UMin:
      return std::min(a, b);
    case GLSLstd450UMax:
      return std::max(a, b);
    case GLSLstd450SMin:
      return std::min<int32_t>(a, b);
    case GLSLstd450SMax:
      return std::max<int32_t>(a, b);
    default:
      return std::nullopt;
  }
}

// Devices differ on what is neither zero nor normal.
Word FoldFloats(spv::Op op, float a, float b) {
  if ((a != 0 && !std::isnormal(a)) || (b != 0 && !std::isnormal(b))) return std::nullopt;
  switch (op) {
    case spv::OpFOrdEqual:
    case spv::OpFUnordEqual:
      return a == b;
    case spv::OpFOrdNotEqual:
    case spv::OpFUnordNotEqual:
      return a != b;
    case spv::OpFOrdLessThan:
      return a < b;
    case spv::OpFOrdLessThanEqual:
      return a <= b;
    case spv::OpFOrdGreaterThan:
      return a > b;
    case spv::OpFOrdGreaterThanEqual:
      return a >= b;
    case spv::OpConvertFToS:
    case spv::OpConvertFToU:
      return a >= 0 && a < 0x1p31F ? Word(static_cast<uint32_t>(a)) : std::nullopt;
    default:
      return std::nullopt;
  }
}

Word Fold(const spirv::Index& index, const spirv::Instruction& each) {
  const bool is_extended = each.op == spv::OpExtInst;
  const auto operands = each.From(is_extended ? 2 : 0);
  const auto is_word = [&](spirv::Id id) {
    return index[id].op == spv::OpConstant && index.TypeOf(id)[0] == 32;
  };
  const spirv::Instruction& type = index[each.type];
  if (operands.empty() || !std::ranges::all_of(operands, is_word) ||
      (type.op != spv::OpTypeBool && type[0] != 32) ||
      index.Has(each.id, spv::DecorationRelaxedPrecision))
    return std::nullopt;
  const uint32_t a = index[operands.front()][0];
  const uint32_t b = index[operands.back()][0];
  if (!is_extended) return FoldFloats(each.op, std::bit_cast<float>(a), std::bit_cast<float>(b));
  return index[each[0]].StringAt(0) == "GLSL.std.450" ? FoldBound(each[1], a, b) : std::nullopt;
}

}  // namespace

void FoldExactConstants(spirv::Module& module) {
  const spirv::Module before = module;
  const spirv::Index index(before);
  spirv::Builder builder(module);
  ForEachInBlocks(module, [&](spirv::Instruction& each) {
    const Word result = Fold(index, each);
    if (!result) return;
    const spv::Op truth = *result != 0 ? spv::OpConstantTrue : spv::OpConstantFalse;
    each.op = spv::OpCopyObject;
    each.operands = {index[each.type].op == spv::OpTypeBool
                         ? builder.Declare(truth, each.type)
                         : builder.Declare(spv::OpConstant, each.type, {*result})};
  });
}

}  // namespace shadercache::passes

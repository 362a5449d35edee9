#include "test/soundness/near_misses.h"

#include <algorithm>
#include <bit>

#include <spirv/unified1/GLSL.std.450.h>

namespace shadercache::testing {
namespace {

using spirv::Id;
using spirv::Instruction;
using Families = std::vector<std::vector<uint32_t>>;

constexpr uint32_t kSignBit = 0x80000000;

const Families& CoreFamilies() {
  static const auto* const families = new Families{
      {spv::OpIAdd, spv::OpISub, spv::OpIMul, spv::OpBitwiseAnd, spv::OpBitwiseOr,
       spv::OpBitwiseXor},
      {spv::OpUDiv, spv::OpSDiv, spv::OpUMod, spv::OpSMod, spv::OpSRem},
      {spv::OpShiftLeftLogical, spv::OpShiftRightLogical, spv::OpShiftRightArithmetic},
      {spv::OpNot, spv::OpSNegate},
      {spv::OpIEqual, spv::OpINotEqual, spv::OpULessThan, spv::OpULessThanEqual,
       spv::OpUGreaterThan, spv::OpUGreaterThanEqual, spv::OpSLessThan, spv::OpSLessThanEqual,
       spv::OpSGreaterThan, spv::OpSGreaterThanEqual},
      {spv::OpFAdd, spv::OpFSub, spv::OpFMul},
      {spv::OpFOrdEqual, spv::OpFUnordEqual, spv::OpFOrdNotEqual, spv::OpFUnordNotEqual},
      {spv::OpFOrdLessThan, spv::OpFUnordLessThan, spv::OpFOrdLessThanEqual,
       spv::OpFOrdGreaterThan},
      {spv::OpFOrdGreaterThanEqual, spv::OpFUnordGreaterThanEqual, spv::OpFUnordGreaterThan},
      {spv::OpLogicalAnd, spv::OpLogicalOr, spv::OpLogicalEqual, spv::OpLogicalNotEqual},
      {spv::OpLogicalNot, spv::OpCopyObject},
      {spv::OpFNegate, spv::OpCopyObject},
      {spv::OpAny, spv::OpAll},
      {spv::OpConvertSToF, spv::OpConvertUToF},
      {spv::OpAtomicIAdd, spv::OpAtomicISub, spv::OpAtomicExchange, spv::OpAtomicOr},
      {spv::OpAtomicUMax, spv::OpAtomicSMax, spv::OpAtomicUMin},
      {spv::OpDPdx, spv::OpDPdy, spv::OpFwidth},
      {spv::OpKill, spv::OpReturn, spv::OpUnreachable}};
  return *families;
}

const Families& ExtendedFamilies() {
  static const auto* const families =
      new Families{{GLSLstd450UMin, GLSLstd450UMax, GLSLstd450SMin, GLSLstd450SMax},
                   {GLSLstd450FMin, GLSLstd450FMax},
                   {GLSLstd450Floor, GLSLstd450Ceil, GLSLstd450Trunc},
                   {GLSLstd450Sin, GLSLstd450Cos},
                   {GLSLstd450Sqrt, GLSLstd450InverseSqrt}};
  return *families;
}

uint32_t RelativeOf(uint32_t member, const Families& families, verifier::Random& random) {
  for (const std::vector<uint32_t>& family : families) {
    if (std::ranges::count(family, member) > 0) return random.Pick(family);
  }
  return member;
}

// `(x first a) second b`, where `second` may be OpNop.
struct Detour {
  spv::Op first;
  uint32_t a;
  spv::Op second = spv::OpNop;
  uint32_t b = 0;
};

constexpr Detour kIntegerDetours[] = {{spv::OpIAdd, 0},
                                      {spv::OpIMul, 1},
                                      {spv::OpIMul, 0},
                                      {spv::OpBitwiseAnd, ~0U},
                                      {spv::OpBitwiseAnd, ~kSignBit},
                                      {spv::OpIAdd, 5, spv::OpISub, 5},
                                      {spv::OpIAdd, kSignBit, spv::OpBitwiseXor, kSignBit},
                                      {spv::OpIMul, ~0U, spv::OpIMul, ~0U},
                                      {spv::OpIMul, 3, spv::OpIMul, 0xaaaaaaab},
                                      {spv::OpIMul, 2, spv::OpUDiv, 2},
                                      {spv::OpIMul, 4, spv::OpSDiv, 4},
                                      {spv::OpUDiv, 2, spv::OpIMul, 2},
                                      {spv::OpSDiv, ~0U, spv::OpIMul, ~0U},
                                      {spv::OpBitwiseOr, 1, spv::OpISub, 1},
                                      {spv::OpShiftLeftLogical, 32},
                                      {spv::OpShiftLeftLogical, 1, spv::OpShiftRightLogical, 1},
                                      {spv::OpShiftLeftLogical, 1, spv::OpShiftRightArithmetic, 1},
                                      {spv::OpShiftRightLogical, 1, spv::OpShiftLeftLogical, 1}};

constexpr uint32_t Bits(float value) { return std::bit_cast<uint32_t>(value); }

constexpr Detour kFloatDetours[] = {{spv::OpFAdd, Bits(0.F)},
                                    {spv::OpFSub, Bits(-0.F)},
                                    {spv::OpFMul, Bits(1.F)},
                                    {spv::OpFAdd, Bits(1.F), spv::OpFSub, Bits(1.F)},
                                    {spv::OpFMul, Bits(2.F), spv::OpFMul, Bits(0.5F)}};

}  // namespace

bool ChangeOperation(Instruction& instruction, verifier::Random& random) {
  if (instruction.op == spv::OpExtInst) {
    const uint32_t other = RelativeOf(instruction[1], ExtendedFamilies(), random);
    return std::exchange(instruction.operands[1], other) != other;
  }
  if (instruction.op == spv::OpCopyObject) return false;
  const auto other = static_cast<spv::Op>(RelativeOf(instruction.op, CoreFamilies(), random));
  return std::exchange(instruction.op, other) != other;
}

Id NearbyConstant(const spirv::Index& index, spirv::Builder& builder, Id constant,
                  verifier::Random& random) {
  const Instruction& given = index[constant];
  switch (given.op) {
    case spv::OpSpecConstant:
      return builder.Declare(spv::OpConstant, given.type, given.operands);
    case spv::OpSpecConstantTrue:
    case spv::OpConstantFalse:
      return builder.Declare(spv::OpConstantTrue, given.type);
    case spv::OpSpecConstantFalse:
    case spv::OpConstantTrue:
      return builder.Declare(spv::OpConstantFalse, given.type);
    case spv::OpConstantComposite: {
      spirv::Words parts = given.operands;
      if (parts.empty()) return 0;
      Id& part = parts[random.Below(parts.size())];
      part = NearbyConstant(index, builder, part, random);
      return part == 0 ? 0 : builder.Declare(given.op, given.type, parts);
    }
    case spv::OpConstant: {
      if (index[given.type][0] != 32) return 0;
      const uint32_t bits = given[0];
      const bool is_float = index[given.type].op == spv::OpTypeFloat;
      const uint32_t far = is_float ? Bits(std::bit_cast<float>(bits) + 0.125F) : bits - 1;
      return builder.Declare(
          given.op, given.type,
          {random.Pick(std::array{bits + 1, bits + 1, far, far, bits ^ kSignBit})});
    }
    default:
      return 0;
  }
}

Id NearIdentity(const spirv::Index& index, spirv::Emitter& code, Id value,
                verifier::Random& random) {
  const Instruction& type = index.TypeOf(value);
  if (type.op == spv::OpTypeBool)
    return code.Value(spv::OpLogicalNot, type.id,
                      {code.Value(spv::OpLogicalNot, type.id, {value})});
  if ((type.op != spv::OpTypeInt && type.op != spv::OpTypeFloat) || type[0] != 32) return 0;
  const Detour detour =
      type.op == spv::OpTypeInt ? random.Pick(kIntegerDetours) : random.Pick(kFloatDetours);
  const auto apply = [&](spv::Op op, Id left, uint32_t right) {
    return code.Value(op, type.id,
                      {left, code.builder().Declare(spv::OpConstant, type.id, {right})});
  };
  const Id halfway = apply(detour.first, value, detour.a);
  return detour.second == spv::OpNop ? halfway : apply(detour.second, halfway, detour.b);
}

}  // namespace shadercache::testing

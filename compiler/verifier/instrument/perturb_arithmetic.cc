#include "compiler/verifier/instrument/perturb_arithmetic.h"

#include <bit>

#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/verifier/plan/data_flow.h"
#include "compiler/verifier/plan/fields.h"

namespace shadercache::verifier {
namespace {

using spirv::Emitter;
using spirv::Id;
using spirv::Instruction;

bool IsExactFunction(uint32_t function) {
  return function <= GLSLstd450Fract ||
         (function >= GLSLstd450Modf && function <= GLSLstd450SClamp) ||
         function == GLSLstd450Step || function >= GLSLstd450NMin;
}

bool IsArithmetic(const spirv::Index& index, const Instruction& instruction) {
  const bool is_function =
      instruction.op == spv::OpExtInst && index[instruction[0]].StringAt(0) == "GLSL.std.450";
  const Id column = index[instruction.type].op == spv::OpTypeMatrix
                        ? index.Element(instruction.type)
                        : instruction.type;
  return ComponentOf(index, column).op == spv::OpTypeFloat &&
         (is_function || (instruction.op >= spv::OpFAdd && instruction.op <= spv::OpDot));
}

bool MayRound(const spirv::Index& index, const Instruction& instruction) {
  return IsArithmetic(index, instruction) && !IsExact(index, instruction) &&
         index[instruction.type].op != spv::OpTypeMatrix &&
         (instruction.op != spv::OpExtInst || !IsExactFunction(instruction[1]));
}

// Relative to a value near 1. Vulkan asks no more of a double's functions than of a float's.
float LastPlace(uint32_t width, spv::Op op) {
  if (width == 16) return 0x1p-10F;
  return width == 64 && IsCorrectlyRounded(op) ? 0x1p-52F : 0x1p-23F;
}

// Has `replace(code, result, raw)` write the instruction that defines each such result anew.
template <typename Replace>
void ReplaceRoundedResults(const spirv::Index& index, Harness& harness, Replace replace) {
  RewriteInstructions(harness.builder(), [&](const Instruction& instruction, Emitter& code) {
    if (index[instruction.id].op == spv::OpNop || !MayRound(index, instruction)) return false;
    replace(code, instruction, code.Value(instruction.op, instruction.type, instruction.operands));
    return true;
  });
}

}  // namespace

void JitterRounding(const spirv::Index& index, Harness& harness) {
  ReplaceRoundedResults(index, harness, [&](Emitter& code, const Instruction& result, Id raw) {
    spirv::Builder& builder = code.builder();
    const Instruction& scalar = ComponentOf(index, result.type);
    const auto convert = [&](Id value) {
      return scalar[0] == 32 ? value : code.Value(spv::OpFConvert, scalar.id, {value});
    };
    // Three bits that differ by instruction and by run pick from -4 to 3 units in the last place.
    const Id hash =
        code.WithConstant(spv::OpIMul, harness.Variation(code), result.id * 0x9e3779b9U | 1);
    const Id units = code.Value(spv::OpConvertSToF, builder.Float(),
                                {code.WithConstant(spv::OpShiftRightArithmetic, hash, 29)});
    const Id change = code.Value(spv::OpFMul, builder.Float(),
                                 {units, builder.FloatConstant(LastPlace(scalar[0], result.op))});
    const Id one = convert(builder.FloatConstant(1));
    const Id factor = code.Value(spv::OpFAdd, scalar.id, {one, convert(change)});
    const bool is_vector = index[result.type].op == spv::OpTypeVector;
    code.Add({is_vector ? spv::OpVectorTimesScalar : spv::OpFMul,
              result.type,
              result.id,
              {raw, factor}});
  });
}

void ForbidContraction(const spirv::Index& index, spirv::Builder& builder) {
  ForEachInBlocks(builder.module(), [&](const Instruction& instruction) {
    if ((IsArithmetic(index, instruction) || instruction.op == spv::OpFConvert) &&
        !index.Has(instruction.id, spv::DecorationNoContraction)) {
      builder.Decorate(instruction.id, spv::DecorationNoContraction);
    }
  });
}

void ReplaceNonFinite(const spirv::Index& index, Harness& harness) {
  spirv::Builder& builder = harness.builder();
  ReplaceRoundedResults(index, harness, [&](Emitter& code, const Instruction& result, Id raw) {
    if (ComponentOf(index, result.type)[0] != 32)
      return code.Add({spv::OpCopyObject, result.type, result.id, {raw}});
    const uint32_t size = index.Length(result.type);
    const auto shaped = [&](Id scalar) {
      return size == 0 ? scalar : builder.Vector(scalar, size);
    };
    const auto splat = [&](Id type, Id value) {
      return size == 0
                 ? value
                 : code.Value(spv::OpCompositeConstruct, shaped(type), spirv::Words(size, value));
    };
    // By its bits, since a driver may fold OpIsNan away.
    const Id words = shaped(builder.Uint());
    const Id exponent = splat(builder.Uint(), builder.UintConstant(0x7f800000));
    const Id masked =
        code.Value(spv::OpBitwiseAnd, words, {code.Value(spv::OpBitcast, words, {raw}), exponent});
    const Id non_finite = code.Value(spv::OpIEqual, shaped(builder.Bool()), {masked, exponent});
    const Id sign = code.WithConstant(spv::OpBitwiseAnd, harness.Variation(code), 1U << 31);
    const Id number =
        code.Value(spv::OpBitcast, builder.Float(),
                   {code.WithConstant(spv::OpBitwiseOr, sign, std::bit_cast<uint32_t>(73.F))});
    code.Add(
        {spv::OpSelect, result.type, result.id, {non_finite, splat(builder.Float(), number), raw}});
  });
}

}  // namespace shadercache::verifier

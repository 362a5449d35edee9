#include "compiler/verifier/instrument/perturb_arithmetic.h"

#include <bit>

#include <spirv/unified1/GLSL.std.450.h>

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

bool MayRound(const spirv::Index& index, const Instruction& instruction) {
  const Instruction& component = ComponentOf(index, instruction.type);
  if (component.op != spv::OpTypeFloat || component[0] != 32 ||
      index.Has(instruction.id, spv::DecorationNoContraction)) {
    return false;
  }
  return instruction.op == spv::OpExtInst
             ? !IsExactFunction(instruction[1])
             : instruction.op >= spv::OpFAdd && instruction.op <= spv::OpDot;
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
    // Three bits that differ by instruction and by run pick one of the eight floats nearest to 1.
    const Id hash =
        code.WithConstant(spv::OpIMul, harness.Variation(code), result.id * 0x9e3779b9U | 1);
    const Id bits =
        code.WithConstant(spv::OpIAdd, code.WithConstant(spv::OpShiftRightLogical, hash, 29),
                          std::bit_cast<uint32_t>(1.F) - 4);
    const Id factor = code.Value(spv::OpBitcast, code.builder().Float(), {bits});
    const bool is_vector = index[result.type].op == spv::OpTypeVector;
    code.Add({is_vector ? spv::OpVectorTimesScalar : spv::OpFMul,
              result.type,
              result.id,
              {raw, factor}});
  });
}

void Unfuse(const spirv::Index& index, spirv::Builder& builder) {
  RewriteInstructions(builder, [&](Instruction& instruction, Emitter& code) {
    if (index[instruction.id].op == spv::OpNop ||
        index.Has(instruction.id, spv::DecorationNoContraction))
      return false;
    if (instruction.op == spv::OpExtInst && instruction[1] == GLSLstd450Fma &&
        index[instruction[0]].StringAt(0) == "GLSL.std.450") {
      const Id product =
          code.Value(spv::OpFMul, instruction.type, {instruction[2], instruction[3]});
      builder.Decorate(product, spv::DecorationNoContraction);
      instruction = {spv::OpFAdd, instruction.type, instruction.id, {product, instruction[4]}};
    }
    if (instruction.op == spv::OpFAdd || instruction.op == spv::OpFSub ||
        instruction.op == spv::OpFMul || instruction.op == spv::OpVectorTimesScalar) {
      builder.Decorate(instruction.id, spv::DecorationNoContraction);
    }
    return false;
  });
}

void ReplaceNonFinite(const spirv::Index& index, Harness& harness) {
  spirv::Builder& builder = harness.builder();
  ReplaceRoundedResults(index, harness, [&](Emitter& code, const Instruction& result, Id raw) {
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

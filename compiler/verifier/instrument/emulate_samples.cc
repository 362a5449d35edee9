#include "compiler/verifier/instrument/emulate_samples.h"

#include <algorithm>
#include <bit>

#include "compiler/spirv/uses.h"
#include "compiler/verifier/plan/fields.h"

namespace shadercache::verifier {
namespace {

using spirv::Emitter;
using spirv::Id;
using spirv::Instruction;

// A byte that changes with every component of the values.
Id Hash(const spirv::Index& index, std::initializer_list<Id> values, Emitter& code) {
  const Id uint = code.builder().Uint();
  Id hash = code.builder().UintConstant(0);
  for (const Id value : values) {
    const Id type = index[value].type;
    const Instruction& component = ComponentOf(index, type);
    for (uint32_t i = 0; i < std::max<uint64_t>(index.Length(type), 1); ++i) {
      Id word = type == component.id
                    ? value
                    : code.Value(spv::OpCompositeExtract, component.id, {value, i});
      if (component[0] != 32) word = code.Value(spv::OpUConvert, uint, {word});
      hash =
          code.WithConstant(spv::OpIMul, code.Value(spv::OpIAdd, uint, {hash, word}), 0x9e3779b1);
    }
  }
  return code.WithConstant(spv::OpShiftRightLogical, hash, 24);
}

}  // namespace

void EmulateSamples(const spirv::Index& index, spirv::Builder& builder) {
  RewriteInstructions(builder, [&](const Instruction& read, Emitter& code) {
    if (read.op != spv::OpImageFetch && read.op != spv::OpImageRead) return false;
    const uint32_t mask = read[2];
    const Instruction& component = ComponentOf(index, read.type);
    if ((mask & spv::ImageOperandsSampleMask) == 0 || component[0] != 32) return false;

    const Id sample = read[3 + std::popcount(mask & (spv::ImageOperandsSampleMask - 1))];
    const bool is_float = component.op == spv::OpTypeFloat;
    Id change = Hash(index, {read[1], sample}, code);
    if (is_float) {
      change = code.Value(spv::OpFMul, component.id,
                          {code.Value(spv::OpConvertUToF, component.id, {change}),
                           builder.FloatConstant(1.F / 512)});
    }
    if (const uint32_t size = index.Length(read.type); size != 0) {
      change = code.Value(spv::OpCompositeConstruct,
                          is_float ? read.type : builder.Vector(builder.Uint(), size),
                          spirv::Words(size, change));
    }
    const Id texel = code.Value(read.op, read.type, read.operands);
    code.Add({is_float ? spv::OpFAdd : spv::OpIAdd, read.type, read.id, {texel, change}});
    return true;
  });
}

}  // namespace shadercache::verifier

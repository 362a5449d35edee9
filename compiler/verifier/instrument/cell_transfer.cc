#include "compiler/verifier/instrument/cell_transfer.h"

#include "compiler/verifier/plan/fields.h"

namespace shadercache::verifier {

using spirv::Id;
using spirv::Instruction;

void CellTransfer::Walk(const Place& place, Id cell, bool filling) {
  constexpr uint64_t kLongestUnrolled = 4;
  if (FillsOneCell(index_, place.type)) {
    if (filling) {
      code_.Do(spv::OpStore, {place.pointer, FromCell(harness_.LoadCell(code_, cell), place.type)});
    } else {
      CaptureValue(code_.Value(spv::OpLoad, place.type, {place.pointer}), place.type, cell);
    }
    return;
  }
  const uint64_t length = index_.Length(place.type);
  if (index_[place.type].op == spv::OpTypeArray && length > kLongestUnrolled) {
    return WalkInLoop(place, cell, filling);
  }
  for (uint32_t i = 0, skipped = 0; i < length; ++i) {
    const Id type = index_.Element(place.type, i);
    Walk(Part(place, builder_.UintConstant(i), type),
         code_.WithConstant(spv::OpIAdd, cell, skipped), filling);
    skipped += CountCells(index_, type);
  }
}

void CellTransfer::WalkInLoop(const Place& place, Id cell, bool filling) {
  const Id uint = builder_.Uint();
  const Id element = index_.Element(place.type);
  const Id before = builder_.NewId();
  const Id header = builder_.NewId();
  const Id body = builder_.NewId();
  const Id latch = builder_.NewId();
  const Id merge = builder_.NewId();
  const Id next = builder_.NewId();
  const auto enter = [&](Id label) {
    code_.Do(spv::OpBranch, {label});
    code_.Add({.op = spv::OpLabel, .id = label});
  };
  enter(before);
  enter(header);
  const Id i = code_.Value(spv::OpPhi, uint, {builder_.UintConstant(0), before, next, latch});
  code_.Do(spv::OpLoopMerge, {merge, latch, spv::LoopControlDontUnrollMask});
  enter(body);
  const Id skipped = code_.WithConstant(spv::OpIMul, i, CountCells(index_, element));
  Walk(Part(place, i, element), code_.Value(spv::OpIAdd, uint, {cell, skipped}), filling);
  enter(latch);
  code_.Add({spv::OpIAdd, uint, next, {i, builder_.UintConstant(1)}});
  // No budget has its top bit set, but NVIDIA's driver unrolls any loop whose length it can see.
  const Id zero = code_.WithConstant(spv::OpShiftRightLogical, harness_.LoopBudget(code_), 31);
  const Id length = code_.WithConstant(spv::OpIAdd, zero, index_.Length(place.type));
  const Id more = code_.Value(spv::OpULessThan, builder_.Bool(), {next, length});
  code_.Do(spv::OpBranchConditional, {more, header, merge});
  code_.Add({.op = spv::OpLabel, .id = merge});
}

CellTransfer::Place CellTransfer::Part(const Place& place, Id position, Id type) {
  return {code_.Value(spv::OpAccessChain, builder_.Pointer(place.storage, type),
                      {place.pointer, position}),
          type, place.storage};
}

Id CellTransfer::WithWords(Id component, uint32_t count) {
  return count == 1 ? component : builder_.Vector(component, count);
}

uint32_t CellTransfer::WordsIn(Id type) const {
  const Instruction& definition = index_[type];
  if (definition.op == spv::OpTypeVector) return definition[1];
  return definition.op == spv::OpTypePointer || definition[0] == 64 ? 2 : 1;
}

Id CellTransfer::FromCell(Id cell, Id type) {
  const uint32_t count = WordsIn(type);
  const Id words_type = WithWords(builder_.Uint(), count);
  spirv::Words selection = {cell, cell, 0, 1, 2, 3};
  selection.resize(2 + count);
  const Id words = count == 1 ? code_.Value(spv::OpCompositeExtract, words_type, {cell, 0})
                              : code_.Value(spv::OpVectorShuffle, words_type, selection);
  const Instruction& component = ComponentOf(index_, type);
  if (component.op == spv::OpTypeBool) {
    return code_.Value(spv::OpINotEqual, type, {words, builder_.Null(words_type)});
  }
  if (component.op == spv::OpTypePointer || component[0] >= 32) {
    return code_.Value(type == words_type ? spv::OpCopyObject : spv::OpBitcast, type, {words});
  }
  if (component.op == spv::OpTypeInt) return code_.Value(spv::OpSConvert, type, {words});
  return code_.Value(spv::OpFConvert, type,
                     {code_.Value(spv::OpBitcast, WithWords(builder_.Float(), count), {words})});
}

Id CellTransfer::ToCell(Id value, Id type) {
  const uint32_t count = WordsIn(type);
  const Id words_type = WithWords(builder_.Uint(), count);
  const Instruction& component = ComponentOf(index_, type);
  if (component.op == spv::OpTypeBool) {
    const Id one = builder_.UintConstant(1);
    const Id ones = count == 1 ? one
                               : builder_.Declare(spv::OpConstantComposite, words_type,
                                                  spirv::Words(count, one));
    value = code_.Value(spv::OpSelect, words_type, {value, ones, builder_.Null(words_type)});
  } else if (component.op == spv::OpTypeInt && component[0] < 32) {
    value = code_.Value(spv::OpUConvert, words_type, {value});
  } else if (type != words_type) {
    if (component.op == spv::OpTypeFloat && component[0] < 32) {
      value = code_.Value(spv::OpFConvert, WithWords(builder_.Float(), count), {value});
    }
    value = code_.Value(spv::OpBitcast, words_type, {value});
  }
  if (count == 4) return value;
  spirv::Words parts(1 + 4 - count, builder_.UintConstant(0));
  parts[0] = value;
  return code_.Value(spv::OpCompositeConstruct, harness_.cell_type(), parts);
}

}  // namespace shadercache::verifier

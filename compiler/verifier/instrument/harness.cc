#include "compiler/verifier/instrument/harness.h"

#include <algorithm>

namespace shadercache::verifier {

using spirv::Emitter;
using spirv::Id;

Harness::Harness(spirv::Builder& builder, const Plan& plan)
    : builder_(builder), plan_(plan), cell_type_(builder.Vector(builder.Uint(), 4)) {
  const Id cells = builder.Add(spv::OpTypeRuntimeArray, 0, {cell_type_});
  builder.Decorate(cells, spv::DecorationArrayStride, {kCellBytes});
  state_ = builder.StorageBuffer({cells}, 0, plan.bindings.size());
  builder.DecorateMember(state_.block, 0, spv::DecorationOffset, {0});
  control_ = builder.Variable(spv::StorageClassPrivate, cell_type_);
  slot_ = builder.Variable(spv::StorageClassPrivate, builder.Uint());
}

Id Harness::CellPointer(Emitter& code, Id cell) {
  return code.Value(spv::OpAccessChain, builder_.Pointer(state_.storage, cell_type_),
                    {state_.variable, builder_.UintConstant(0), cell});
}

Id Harness::LoadCell(Emitter& code, Id cell) {
  return code.Value(spv::OpLoad, cell_type_, {CellPointer(code, cell)});
}

void Harness::StoreCell(Emitter& code, Id cell, Id value) {
  code.Do(spv::OpStore, {CellPointer(code, cell), value});
}

Id Harness::Derivatives() {
  if (derivatives_ == 0) {
    derivatives_ =
        builder_.Variable(spv::StorageClassPrivate, builder_.Uint(), builder_.UintConstant(0));
  }
  return derivatives_;
}

void Harness::Prepare(Emitter& code, Id slot) {
  code.Do(spv::OpStore, {slot_, slot});
  code.Do(spv::OpStore, {control_, LoadCell(code, builder_.UintConstant(kControlCell))});
}

Id Harness::ControlWord(Emitter& code, uint32_t word) {
  return code.Value(spv::OpCompositeExtract, builder_.Uint(),
                    {code.Value(spv::OpLoad, cell_type_, {control_}), word});
}

void Harness::Mark(Emitter& code, uint32_t mark, Id condition) {
  const Id uint = builder_.Uint();
  Id& word = mark_words_[mark / 32];
  if (word == 0) word = builder_.Variable(spv::StorageClassPrivate, uint, builder_.UintConstant(0));
  Id bit = builder_.UintConstant(1U << mark % 32);
  if (condition != 0) {
    bit = code.Value(spv::OpSelect, uint, {condition, bit, builder_.UintConstant(0)});
  }
  const Id before = code.Value(spv::OpLoad, uint, {word});
  code.Do(spv::OpStore, {word, code.Value(spv::OpBitwiseOr, uint, {before, bit})});
}

void Harness::PublishMarks(Emitter& code) {
  const Id uint = builder_.Uint();
  const spirv::Instruction& model =
      *std::ranges::find(builder_.module().globals, spv::OpMemoryModel, &spirv::Instruction::op);
  // Under Vulkan's memory model the device scope needs a capability of its own.
  const Id scope = builder_.UintConstant(model[1] == spv::MemoryModelVulkan ? spv::ScopeQueueFamily
                                                                            : spv::ScopeDevice);
  for (const auto& [number, word] : mark_words_) {
    const Id target =
        code.Value(spv::OpAccessChain, builder_.Pointer(state_.storage, uint),
                   {state_.variable, builder_.UintConstant(0),
                    builder_.UintConstant(plan_.marks.offset / kCellBytes + number / 4),
                    builder_.UintConstant(number % 4)});
    code.Value(spv::OpAtomicOr, uint,
               {target, scope, builder_.UintConstant(spv::MemorySemanticsMaskNone),
                code.Value(spv::OpLoad, uint, {word})});
  }
}

}  // namespace shadercache::verifier

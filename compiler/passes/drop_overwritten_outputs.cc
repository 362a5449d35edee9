#include "compiler/passes/drop_overwritten_outputs.h"

#include <algorithm>

#include "compiler/spirv/effects.h"
#include "compiler/spirv/uses.h"

namespace shadercache::passes {
namespace {

using spirv::Instruction;

bool Samples(const spirv::Module& module) {
  bool found = false;
  ForEachInBlocks(module, [&](const Instruction& each) {
    found = found || spirv::ImageOperandsPosition(each.op) != 0 || each.op == spv::OpImageQueryLod;
  });
  return found;
}

bool IsOutput(const spirv::Index& index, spirv::Id pointer) {
  const Instruction& type = index.TypeOf(pointer);
  return type.op == spv::OpTypePointer && type[0] == spv::StorageClassOutput;
}

// Whether it might read an output, or let anything else do so.
bool MaySeeOutputs(const spirv::Index& index, const Instruction& instruction) {
  if (EffectOf(index, instruction) == spirv::Effect::kAny) return true;
  return !spirv::IsAccessChain(instruction.op) &&
         std::ranges::any_of(IdOperands(instruction),
                             [&](spirv::Id operand) { return IsOutput(index, operand); });
}

void FindOverwritten(const spirv::Index& index, spirv::Block& block,
                     std::vector<Instruction*>& found) {
  spirv::IdSet written_later;
  for (size_t i = block.body.size(); i-- > 0;) {
    Instruction& store = block.body[i];
    const bool is_plain_store = store.op == spv::OpStore && store.operands.size() == 2;
    if (is_plain_store && IsOutput(index, store[0]) &&
        !index.Has(store[0], spv::DecorationVolatile)) {
      const Instruction& pointer = index[store[0]];
      const bool is_part_of_one =
          spirv::IsAccessChain(pointer.op) && written_later.contains(pointer[0]);
      if (!written_later.insert(store[0]).second || is_part_of_one) found.push_back(&store);
    } else if (MaySeeOutputs(index, store)) {
      written_later.clear();
    }
  }
}

}  // namespace

bool DropOverwrittenOutputs(spirv::Module& module) {
  if (!Samples(module)) return false;
  std::vector<Instruction*> found;
  const spirv::Index index(module);
  for (spirv::Function& function : module.functions) {
    for (spirv::Block& block : function.blocks) FindOverwritten(index, block, found);
  }
  for (Instruction* store : found) store->op = spv::OpNop;
  for (spirv::Function& function : module.functions) {
    for (spirv::Block& block : function.blocks) {
      std::erase_if(block.body, [](const Instruction& each) {
        return each.op == spv::OpNop && !each.operands.empty();
      });
    }
  }
  return !found.empty();
}

}  // namespace shadercache::passes

#include "compiler/verifier/instrument/specialize.h"

#include <bit>

#include "compiler/spirv/uses.h"

namespace shadercache::verifier {
namespace {

using spirv::Instruction;

// Adds the constant ids that sizes depend on.
void FindSizes(const spirv::Module& module, spirv::IdSet& constant_ids) {
  const spirv::Index index(module);
  spirv::IdSet sizes;
  for (const Instruction& global : module.globals) {
    if (global.op == spv::OpExecutionModeId)
      sizes.insert(global.operands.begin() + 2, global.operands.end());
  }
  // What a constant depends on comes before it.
  for (size_t i = module.globals.size(); i-- > 0;) {
    const Instruction& global = module.globals[i];
    if (global.op == spv::OpTypeArray) sizes.insert(global[1]);
    if (global.id == 0 ||
        (!sizes.contains(global.id) && !index.Has(global.id, spv::DecorationBuiltIn)))
      continue;
    if (const auto id = index.Decoration(global.id, spv::DecorationSpecId))
      constant_ids.insert(*id);
    if (global.op == spv::OpSpecConstantOp)
      sizes.insert(global.operands.begin() + 1, global.operands.end());
    if (global.op == spv::OpSpecConstantComposite)
      sizes.insert(global.operands.begin(), global.operands.end());
  }
}

// The first set changes every constant. The second changes every other flag, and numbers further.
void Change(const Instruction& type, uint32_t constant_id, uint32_t number, Instruction& constant) {
  if (type.op == spv::OpTypeBool) {
    if (number == 1 || constant_id % 2 == 0) {
      constant.op = constant.op == spv::OpSpecConstantTrue ? spv::OpSpecConstantFalse
                                                           : spv::OpSpecConstantTrue;
    }
  } else if (type.op == spv::OpTypeFloat && type[0] == 32) {
    constant.operands[0] =
        std::bit_cast<uint32_t>(std::bit_cast<float>(constant[0]) * 1.25F + 0.375F * number);
  } else if (type.op == spv::OpTypeInt) {
    constant.operands[0] ^= number == 1 ? 1 : 2;
  }
}

bool Apply(spirv::Module& module, const spirv::IdSet& kept, uint32_t number) {
  const spirv::Module before = module;
  const spirv::Index index(before);
  bool changed = false;
  for (Instruction& global : module.globals) {
    const std::optional<uint32_t> id = index.Decoration(global.id, spv::DecorationSpecId);
    if (!id || kept.contains(*id)) continue;
    Change(index[global.type], *id, number, global);
    changed = true;
  }
  return changed;
}

}  // namespace

bool Specialize(spirv::Module& reference, spirv::Module& candidate, uint32_t number) {
  spirv::IdSet kept;
  FindSizes(reference, kept);
  FindSizes(candidate, kept);
  Apply(candidate, kept, number);
  return Apply(reference, kept, number);
}

}  // namespace shadercache::verifier

#include "compiler/passes/shield_floats.h"

#include <algorithm>

#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/spirv/parse.h"

namespace shadercache::passes {
namespace {

using spirv::Instruction;

bool IsShieldingCapability(const Instruction& global) {
  return global.op == spv::OpCapability && global[0] == spv::CapabilitySignedZeroInfNanPreserve;
}

bool IsStandardImport(const Instruction& global) {
  return global.op == spv::OpExtInstImport && global.StringAt(0) == "GLSL.std.450";
}

bool MoveToSecondImport(spirv::Module& module) {
  const auto first = std::ranges::find_if(module.globals, IsStandardImport);
  if (first == module.globals.end() || module.bound >= spirv::kMaxIdBound) return false;
  bool moved = false;
  ForEachInBlocks(module, [&](Instruction& each) {
    if (each.op != spv::OpExtInst || each[0] != first->id) return;
    if (each[1] == GLSLstd450FMix || each[1] == GLSLstd450FClamp || each[1] == GLSLstd450NClamp) {
      each.operands[0] = module.bound;
      moved = true;
    }
  });
  if (!moved) return false;
  Instruction second = *first;
  second.id = module.bound++;
  module.globals.insert(first + 1, std::move(second));
  return true;
}

// By position, since a pass may have renumbered them.
void MergeSecondImport(spirv::Module& module) {
  const auto first = std::ranges::find_if(module.globals, IsStandardImport);
  if (first == module.globals.end()) return;
  const auto second = std::find_if(first + 1, module.globals.end(), IsStandardImport);
  if (second == module.globals.end()) return;
  ForEachInBlocks(module, [&](Instruction& each) {
    if (each.op == spv::OpExtInst && each[0] == second->id) each.operands[0] = first->id;
  });
  if (second->id + 1 == module.bound) --module.bound;
  module.globals.erase(second);
}

}  // namespace

FloatShield ShieldFloats(spirv::Module& module) {
  const FloatShield shield{
      .capability = std::ranges::none_of(module.globals, IsShieldingCapability),
      .import = MoveToSecondImport(module)};
  if (shield.capability) {
    module.globals.insert(
        module.globals.begin(),
        {.op = spv::OpCapability, .operands = {spv::CapabilitySignedZeroInfNanPreserve}});
  }
  return shield;
}

void UnshieldFloats(spirv::Module& module, FloatShield shield) {
  if (shield.capability) std::erase_if(module.globals, IsShieldingCapability);
  if (shield.import) MergeSecondImport(module);
}

}  // namespace shadercache::passes

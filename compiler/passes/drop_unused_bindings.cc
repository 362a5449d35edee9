#include "compiler/passes/drop_unused_bindings.h"

#include "compiler/spirv/resources.h"
#include "compiler/spirv/uses.h"

namespace shadercache::passes {

bool DropUnusedBindings(spirv::Module& module) {
  using spirv::Instruction;
  spirv::IdSet used;
  const auto use = [&](const Instruction& instruction) {
    for (const spirv::Id id : spirv::IdOperands(instruction)) used.insert(id);
  };
  spirv::ForEachInBlocks(module, use);
  for (const Instruction& global : module.globals) {
    if (global.op == spv::OpExtInst || global.op == spv::OpGroupDecorate) use(global);
    if (global.op == spv::OpDecorateId && used.contains(global[0])) used.insert(global[2]);
  }
  spirv::IdSet unused;
  for (const spirv::Resource& resource : spirv::FindResources(spirv::Index(module))) {
    if (!used.contains(resource.variable)) unused.insert(resource.variable);
  }
  spirv::EraseGlobals(module, unused);
  return !unused.empty();
}

}  // namespace shadercache::passes

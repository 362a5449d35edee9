#include "compiler/passes/shield_plain_variables.h"

#include "compiler/spirv/builder.h"
#include "compiler/spirv/legality.h"

namespace shadercache::passes {

void ShieldPlainVariables(spirv::Module& module) {
  const spirv::IdSet handles = spirv::HandleTypes(module);
  spirv::IdSet pointers_to_handles;
  for (const spirv::Instruction& global : module.globals) {
    if (global.op == spv::OpTypePointer && handles.contains(global[1])) {
      pointers_to_handles.insert(global.id);
    }
  }
  for (spirv::Function& function : module.functions) {
    if (function.blocks.empty()) continue;
    spirv::Block& first = function.blocks.front();
    std::vector<spirv::Instruction> uses;
    for (const spirv::Instruction& variable : first.body) {
      if (variable.op == spv::OpVariable && !pointers_to_handles.contains(variable.type)) {
        uses.push_back({spv::OpCopyObject, variable.type, module.bound++, {variable.id}});
      }
    }
    first.body.insert(spirv::AfterPrologue(first), uses.begin(), uses.end());
  }
}

}  // namespace shadercache::passes

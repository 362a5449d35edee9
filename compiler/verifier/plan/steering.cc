#include "compiler/verifier/plan/steering.h"

#include <set>

#include "compiler/spirv/control_flow.h"
#include "compiler/spirv/uses.h"

namespace shadercache::verifier {

std::vector<Source> FindSteeringSources(const spirv::Index& index) {
  // Loops' merge blocks, and the blocks that break to them.
  spirv::IdSet exits;
  for (const spirv::Function& function : index.module().functions) {
    for (const spirv::Block& block : function.blocks) {
      const spirv::Instruction* merge = MergeOf(block);
      if (merge != nullptr && merge->op == spv::OpLoopMerge) exits.insert((*merge)[0]);
      if (block.body.back().op == spv::OpBranch && exits.contains(block.body.back()[0]))
        exits.insert(block.label);
    }
  }
  spirv::IdSet values;
  ForEachInBlocks(index.module(), [&](const spirv::Instruction& each) {
    if (each.op == spv::OpBranchConditional && (exits.contains(each[1]) || exits.contains(each[2])))
      values.insert(each[0]);
    for (const spirv::Id position : each.From(1)) {
      if (spirv::IsAccessChain(each.op) && !index.Value(position)) values.insert(position);
    }
  });
  if (values.empty()) return {};
  const Sources sources(index);
  std::set<Source> steering;
  for (const spirv::Id value : values) {
    for (const Source& source : sources.Of(value)) steering.insert(source);
  }
  return {steering.begin(), steering.end()};
}

}  // namespace shadercache::verifier

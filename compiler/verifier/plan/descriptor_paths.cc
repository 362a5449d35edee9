#include "compiler/verifier/plan/descriptor_paths.h"

#include "compiler/spirv/legality.h"
#include "compiler/spirv/resources.h"

namespace shadercache::verifier {

using spirv::Id;

absl::flat_hash_map<Id, DescriptorPath> FindDescriptorPaths(const spirv::Index& index) {
  spirv::IdSet arrays;
  for (const spirv::Resource& resource : FindResources(index)) {
    if (resource.count != 1) arrays.insert(resource.variable);
  }
  const spirv::IdSet handles = spirv::HandleTypes(index.module());
  absl::flat_hash_map<Id, DescriptorPath> paths;
  const auto extend = [&](Id from, Id to) {
    const auto found = paths.find(from);
    const bool is_handle =
        handles.contains(index[to].type) || index.TypeOf(to).op == spv::OpTypePointer;
    if (found == paths.end() || !is_handle) return;
    DescriptorPath path = found->second;
    path.non_uniform = path.non_uniform || index.Has(to, spv::DecorationNonUniform);
    paths.try_emplace(to, path);
  };
  const auto follow = [&](const spirv::Instruction& step) {
    if (spirv::IsAccessChain(step.op) && arrays.contains(step[0]) && step[1] != 0 &&
        !index.Value(step[1])) {
      paths.try_emplace(step.id, DescriptorPath{step[0], step[1],
                                                index.Has(step[1], spv::DecorationNonUniform) ||
                                                    index.Has(step.id, spv::DecorationNonUniform)});
    } else if (step.op == spv::OpFunctionCall) {
      const std::vector<spirv::Instruction>& header = index.FindFunction(step[0])->header;
      for (size_t i = 1; i < header.size(); ++i) extend(step[i], header[i].id);
    } else if (step.op != spv::OpLoad || handles.contains(step.type)) {
      for (const Id operand : IdOperands(step)) extend(operand, step.id);
    }
  };
  // A function may come before one of its callers.
  for (size_t known = ~size_t{0};
       !arrays.empty() && std::exchange(known, paths.size()) != paths.size();) {
    ForEachInBlocks(index.module(), follow);
  }
  return paths;
}

}  // namespace shadercache::verifier

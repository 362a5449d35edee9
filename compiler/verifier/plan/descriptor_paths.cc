#include "compiler/verifier/plan/descriptor_paths.h"

#include "compiler/spirv/legality.h"
#include "compiler/spirv/resources.h"

namespace shadercache::verifier {

using spirv::Id;

spirv::IdSet FindDescriptorPaths(const spirv::Index& index) {
  spirv::IdSet arrays;
  for (const spirv::Resource& resource : FindResources(index)) {
    if (resource.count != 1) arrays.insert(resource.variable);
  }
  const spirv::IdSet handles = spirv::HandleTypes(index.module());
  spirv::IdSet paths;
  const auto extend = [&](Id from, Id to) {
    const bool is_handle =
        handles.contains(index[to].type) || index.TypeOf(to).op == spv::OpTypePointer;
    if (is_handle && paths.contains(from)) paths.insert(to);
  };
  const auto follow = [&](const spirv::Instruction& step) {
    if (spirv::IsAccessChain(step.op) && arrays.contains(step[0]) && step[1] != 0 &&
        !index.Value(step[1])) {
      paths.insert(step.id);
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

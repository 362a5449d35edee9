#include "compiler/spirv/derived_handles.h"

#include "compiler/spirv/uses.h"

namespace shadercache::spirv {

DerivedHandles::DerivedHandles(const Index& index) : index_(index) {
  ForEachInBlocks(index.module(), [&](const Instruction& user) {
    for (const Id operand : IdOperands(user)) users_[operand].push_back(&user);
  });
}

std::span<const Instruction* const> DerivedHandles::UsersOf(Id id) const {
  const auto found = users_.find(id);
  if (found == users_.end()) return {};
  return found->second;
}

std::vector<Id> DerivedHandles::From(Id handle) const {
  std::vector<Id> derived = {handle};
  IdSet seen;
  const auto add = [&](Id id) {
    if (seen.insert(id).second) derived.push_back(id);
  };
  for (size_t next = 0; next < derived.size();) {
    const Id source = derived[next++];
    for (const Instruction* user : UsersOf(source)) {
      if (user->op == spv::OpFunctionCall) {
        const std::vector<Instruction>& header = index_.FindFunction((*user)[0])->header;
        for (size_t i = 1; i < header.size(); ++i) {
          if ((*user)[i] == source) add(header[i].id);
        }
      } else if (user->op == spv::OpLoad || user->op == spv::OpCopyObject ||
                 user->op == spv::OpSampledImage || user->op == spv::OpImage ||
                 IsAccessChain(user->op)) {
        add(user->id);
      }
    }
  }
  return derived;
}

}  // namespace shadercache::spirv

#include "compiler/spirv/control_flow.h"

#include <utility>

#include "compiler/spirv/uses.h"

namespace shadercache::spirv {
namespace {

// The `skipped`th instruction from a block's end, not counting line numbers. Null if it has none.
const Instruction* FromEnd(const Block& block, int skipped) {
  for (size_t i = block.body.size(); i-- > 0;) {
    const Instruction& each = block.body[i];
    if (each.op != spv::OpLine && each.op != spv::OpNoLine && skipped-- == 0) return &each;
  }
  return nullptr;
}

}  // namespace

Words TargetsOf(const Index& index, const Block& block) {
  const Instruction* branch = FromEnd(block, 0);
  if (branch == nullptr) return {};
  const Instruction& last = *branch;
  if (last.op == spv::OpBranch) return {last[0]};
  if (last.op == spv::OpBranchConditional) return {last[1], last[2]};
  Words targets;
  const size_t literal_words = index.TypeOf(last[0])[0] == 64 ? 2 : 1;
  for (size_t i = 1; last.op == spv::OpSwitch && i < last.operands.size(); i += literal_words + 1) {
    targets.push_back(last[i]);
  }
  return targets;
}

const Instruction* MergeOf(const Block& block) {
  const Instruction* merge = FromEnd(block, 1);
  return merge != nullptr && (merge->op == spv::OpSelectionMerge || merge->op == spv::OpLoopMerge)
             ? merge
             : nullptr;
}

ControlFlow::ControlFlow(const Index& index, const Function& function) {
  for (const Block& block : function.blocks) nodes_[block.label].block = &block;
  for (const Block& block : function.blocks) {
    IdSet seen;
    for (const Id target : TargetsOf(index, block)) {
      if (!nodes_.contains(target) || !seen.insert(target).second) continue;
      nodes_[block.label].successors.push_back(target);
      nodes_[target].predecessors.push_back(block.label);
    }
  }
  if (!function.blocks.empty()) FindDominators(NumberFrom(function.blocks.front().label));
}

const ControlFlow::Node& ControlFlow::NodeOf(Id label) const {
  static const Node nothing;
  const auto found = nodes_.find(label);
  return found == nodes_.end() ? nothing : found->second;
}

std::vector<Id> ControlFlow::NumberFrom(Id entry) {
  std::vector<Id> postorder;
  IdSet seen = {entry};
  // Each block on the path, with how many of its successors have been tried.
  std::vector<std::pair<Id, size_t>> path = {{entry, 0}};
  while (!path.empty()) {
    auto& [label, tried] = path.back();
    if (tried == Successors(label).size()) {
      postorder.push_back(label);
      nodes_[label].number = postorder.size();
      path.pop_back();
    } else if (const Id next = Successors(label)[tried++]; seen.insert(next).second) {
      path.emplace_back(next, 0);
    }
  }
  return postorder;
}

// The iteration of Cooper, Harvey and Kennedy.
void ControlFlow::FindDominators(const std::vector<Id>& postorder) {
  nodes_[postorder.back()].dominator = postorder.back();
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t i = postorder.size() - 1; i-- > 0;) {
      Id dominator = 0;
      for (const Id predecessor : Predecessors(postorder[i])) {
        if (NodeOf(predecessor).dominator == 0) continue;
        dominator = dominator == 0 ? predecessor : CommonDominator(dominator, predecessor);
      }
      changed = std::exchange(nodes_[postorder[i]].dominator, dominator) != dominator || changed;
    }
  }
}

Id ControlFlow::CommonDominator(Id a, Id b) const {
  while (a != b) {
    Id& lower = NodeOf(a).number < NodeOf(b).number ? a : b;
    lower = NodeOf(lower).dominator;
  }
  return a;
}

bool ControlFlow::Dominates(Id earlier, Id later) const {
  if (NodeOf(later).number == 0) return true;
  while (NodeOf(later).number < NodeOf(earlier).number) later = NodeOf(later).dominator;
  return later == earlier;
}

}  // namespace shadercache::spirv

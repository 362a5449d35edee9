#pragma once

#include <absl/container/flat_hash_map.h>

#include "compiler/spirv/index.h"

// All of this is safe on a module that has not been validated.

namespace shadercache::spirv {

/// The labels that a block branches to, as its last instruction names them.
Words TargetsOf(const Index& index, const Block& block);

/// The block's OpSelectionMerge or OpLoopMerge. Null if it opens no construct.
const Instruction* MergeOf(const Block& block);

/// The graph of one function's blocks, by their labels. The function must outlive it, and keep its
/// blocks and branches.
class ControlFlow {
 public:
  ControlFlow(const Index& index, const Function& function);

  /// Null for a label that is not the function's.
  const Block* Find(Id label) const { return NodeOf(label).block; }
  /// Without repeats, in the order in which they are named or appear.
  const Words& Successors(Id label) const { return NodeOf(label).successors; }
  const Words& Predecessors(Id label) const { return NodeOf(label).predecessors; }

  /// Whether every path to `later` runs through `earlier`. So it holds for a block and itself, and
  /// for any `later` that cannot be reached.
  bool Dominates(Id earlier, Id later) const;

 private:
  struct Node {
    const Block* block = nullptr;
    Words successors;
    Words predecessors;
    // In postorder, from 1, so that a dominator's is higher. 0 if it cannot be reached.
    uint32_t number = 0;
    Id dominator = 0;
  };

  const Node& NodeOf(Id label) const;
  std::vector<Id> NumberFrom(Id entry);
  void FindDominators(const std::vector<Id>& postorder);
  Id CommonDominator(Id a, Id b) const;

  absl::flat_hash_map<Id, Node> nodes_;
};

}  // namespace shadercache::spirv

#pragma once

#include <optional>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "compiler/prover/budget.h"
#include "compiler/spirv/index.h"

namespace shadercache::prover {

/// A function with its blocks in structured order: every branch but a back edge goes forward, and
/// the blocks of a loop lie together, from its header up to its merge block.
class Routine {
 public:
  struct Block {
    const spirv::Block* source;
    /// For a loop's header, the position of its merge block. Otherwise 0.
    uint32_t loop_end = 0;
    bool asks_to_unroll = false;
    /// The position of the innermost switch that it is in.
    std::optional<uint32_t> in_switch;
  };

  /// The index's module must outlive it. Stops if the function has no body, or its loops overlap.
  Routine(const spirv::Index& index, spirv::Id function, Budget& budget);

  const spirv::Function& function() const { return *function_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  uint32_t PositionOf(spirv::Id label) const { return positions_.at(label); }
  /// The results that are computed in a loop, and may be used after it.
  const std::vector<spirv::Id>& leaving_loops() const { return leaving_loops_; }

 private:
  void Order(const spirv::Index& index);
  void FindLoops();
  void FindSwitches();

  const spirv::Function* const function_;
  std::vector<Block> blocks_;
  absl::flat_hash_map<spirv::Id, uint32_t> positions_;
  std::vector<spirv::Id> leaving_loops_;
};

}  // namespace shadercache::prover

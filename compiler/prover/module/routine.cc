#include "compiler/prover/module/routine.h"

#include <algorithm>

#include "compiler/spirv/control_flow.h"

namespace shadercache::prover {

using spirv::Id;
using spirv::Instruction;

Routine::Routine(const spirv::Index& index, Id function, Budget& budget)
    : function_(index.FindFunction(function)) {
  if (function_ == nullptr || function_->blocks.empty())
    throw Stop{Outcome::kUnsupported, "a function has no body"};
  budget.Spend(function_->blocks.size());
  Order(index);
  FindLoops();
  FindSwitches();
}

// Reverse postorder, with each merge block and continue target visited first so that it comes last.
void Routine::Order(const spirv::Index& index) {
  absl::flat_hash_map<Id, const spirv::Block*> unvisited;
  for (const spirv::Block& block : function_->blocks) unvisited[block.label] = &block;
  struct Visit {
    const spirv::Block* block;
    spirv::Words waiting;
  };
  std::vector<Visit> path;
  const auto visit = [&](Id label) {
    const auto node = unvisited.extract(label);
    if (node.empty()) return;
    spirv::Words waiting = spirv::TargetsOf(index, *node.mapped());
    if (const Instruction* merge = MergeOf(*node.mapped())) {
      if (merge->op == spv::OpLoopMerge) waiting.push_back((*merge)[1]);
      waiting.push_back((*merge)[0]);
    }
    path.push_back({node.mapped(), std::move(waiting)});
  };
  visit(function_->blocks.front().label);
  while (!path.empty()) {
    spirv::Words& waiting = path.back().waiting;
    if (waiting.empty()) {
      blocks_.push_back({path.back().block});
      path.pop_back();
    } else {
      const Id next = waiting.back();
      waiting.pop_back();
      visit(next);
    }
  }
  std::ranges::reverse(blocks_);
  for (uint32_t i = 0; i < blocks_.size(); ++i) positions_[blocks_[i].source->label] = i;
}

void Routine::FindLoops() {
  // For each result in a loop, where the innermost one ends.
  absl::flat_hash_map<Id, uint32_t> ends;
  std::vector<uint32_t> open;
  const auto note_uses = [&](const Instruction& instruction, uint32_t position) {
    // A literal that looks like such a result only costs it a cell.
    for (const uint32_t word : instruction.operands) {
      const auto found = ends.find(word);
      if (found == ends.end() || position < found->second) continue;
      leaving_loops_.push_back(word);
      ends.erase(found);
    }
  };
  for (uint32_t i = 0; i < blocks_.size(); ++i) {
    Block& block = blocks_[i];
    while (!open.empty() && open.back() == i) open.pop_back();
    if (const Instruction* merge = MergeOf(*block.source);
        merge != nullptr && merge->op == spv::OpLoopMerge) {
      block.loop_end = PositionOf((*merge)[0]);
      block.asks_to_unroll = ((*merge)[2] & spv::LoopControlUnrollMask) != 0;
      if (block.loop_end <= i || (!open.empty() && block.loop_end > open.back()))
        throw Stop{Outcome::kUnsupported, "the loops of a function do not nest"};
      open.push_back(block.loop_end);
    }
    for (const Instruction& instruction : block.source->body) {
      note_uses(instruction, i);
      if (!open.empty() && instruction.id != 0) ends[instruction.id] = open.back();
    }
  }
  // A header's phi reads its operand at the back edge, which may come after an inner loop.
  for (const Block& block : blocks_) {
    if (block.loop_end == 0) continue;
    for (const Instruction& instruction : block.source->body) {
      if (instruction.op == spv::OpPhi) note_uses(instruction, block.loop_end - 1);
    }
  }
}

void Routine::FindSwitches() {
  // The positions of each header and its merge block.
  std::vector<std::pair<uint32_t, uint32_t>> open;
  for (uint32_t i = 0; i < blocks_.size(); ++i) {
    while (!open.empty() && open.back().second <= i) open.pop_back();
    if (!open.empty()) blocks_[i].in_switch = open.back().first;
    const spirv::Block& block = *blocks_[i].source;
    const Instruction* const merge = MergeOf(block);
    if (merge != nullptr && std::ranges::count(block.body, spv::OpSwitch, &Instruction::op) > 0)
      open.emplace_back(i, PositionOf((*merge)[0]));
  }
}

}  // namespace shadercache::prover

#include "compiler/verifier/instrument/loop_budgets.h"

#include <algorithm>
#include <optional>

#include "base/status_macros.h"
#include "compiler/spirv/control_flow.h"

namespace shadercache::verifier {
namespace {

using spirv::Block;
using spirv::Emitter;
using spirv::Id;
using spirv::Instruction;

struct Edge {
  Id from;
  Id to;
};

// The block's OpSelectionMerge or OpLoopMerge, or else its terminator.
std::vector<Instruction>::iterator Ending(Block& block) {
  return block.body.end() - (spirv::MergeOf(block) != nullptr ? 2 : 1);
}

class Budgeter {
 public:
  Budgeter(const spirv::Index& index, Harness& harness, spirv::Function& function)
      : index_(index), harness_(harness), builder_(harness.builder()), flow_(index, function) {
    for (Block& block : function.blocks) {
      blocks_[block.label] = &block;
      if (block.body.back().op == spv::OpSwitch) {
        selector_types_[block.label] = index[block.body.back()[0]].type;
      }
    }
  }

  absl::Status Budget(Block& header, uint32_t factor) {
    const std::optional<std::vector<Edge>> way = WayOut(header.label, (*Ending(header))[0]);
    if (!way) return absl::UnimplementedError("it has a loop with no way out");
    const Id spent = Count(header, factor);
    for (const Edge& edge : *way) Steer(*blocks_[edge.from], edge.to, spent);
    return absl::OkStatus();
  }

 private:
  size_t LiteralWords(Id label) { return index_[selector_types_[label]][0] == 64 ? 2 : 1; }

  // To the merge block if possible, since a return could strand others at a barrier.
  std::optional<std::vector<Edge>> WayOut(Id header, Id merge) {
    absl::flat_hash_map<Id, Id> came_from = {{header, 0}};
    std::vector<Id> queue = {header};
    Id goal = 0;
    for (size_t next = 0; next < queue.size() && goal != merge; ++next) {
      const Block& block = *blocks_[queue[next]];
      const spirv::Words& successors = flow_.Successors(block.label);
      const bool leaves = successors.empty() && block.body.back().op != spv::OpUnreachable;
      if (block.label == merge || (leaves && goal == 0)) goal = block.label;
      for (const Id successor : successors) {
        if (came_from.try_emplace(successor, block.label).second) queue.push_back(successor);
      }
    }
    if (goal == 0) return std::nullopt;
    std::vector<Edge> way;
    for (Id at = goal; at != header; at = came_from[at]) way.push_back({came_from[at], at});
    return way;
  }

  Id Count(Block& header, uint32_t factor) {
    const Id uint = builder_.Uint();
    const Id counter = builder_.Variable(spv::StorageClassPrivate, uint, builder_.UintConstant(0));
    std::vector<Instruction> added;
    Emitter code(builder_, added);
    const Id count = code.WithConstant(spv::OpIAdd, code.Value(spv::OpLoad, uint, {counter}), 1);
    code.Do(spv::OpStore, {counter, count});
    const Id budget = code.WithConstant(spv::OpIMul, harness_.LoopBudget(code), factor);
    const Id spent = code.Value(spv::OpUGreaterThan, builder_.Bool(), {count, budget});
    harness_.Mark(code, Harness::kSpentMark, spent);
    header.body.insert(AfterPrologue(header), added.begin(), added.end());
    return spent;
  }

  // A selector that takes a switch to `target`.
  Id SelectorFor(const Block& block, Id target) {
    const Instruction& choice = block.body.back();
    const size_t words = LiteralWords(block.label);
    std::vector<uint32_t> taken;
    spirv::Words literal(words, 0);
    for (size_t i = 2; i < choice.operands.size(); i += words + 1) {
      taken.push_back(choice[i]);
      if (choice[i + words] != target) continue;
      literal.assign(&choice.operands[i], &choice.operands[i + words]);
      return builder_.Declare(spv::OpConstant, selector_types_[block.label], literal);
    }
    while (std::ranges::find(taken, literal[0]) != taken.end()) ++literal[0];
    return builder_.Declare(spv::OpConstant, selector_types_[block.label], literal);
  }

  void Steer(Block& block, Id target, Id spent) {
    Instruction& branch = block.body.back();
    if (branch.op == spv::OpBranch) return;
    Id type = builder_.Bool();
    Id forced = 0;
    if (branch.op == spv::OpSwitch) {
      type = selector_types_[block.label];
      forced = SelectorFor(block, target);
    } else {
      forced =
          builder_.Declare(branch[1] == target ? spv::OpConstantTrue : spv::OpConstantFalse, type);
    }
    const Instruction choice{spv::OpSelect, type, builder_.NewId(), {spent, forced, branch[0]}};
    branch.operands[0] = choice.id;
    block.body.insert(Ending(block), choice);
  }

  const spirv::Index& index_;
  Harness& harness_;
  spirv::Builder& builder_;
  const spirv::ControlFlow flow_;
  absl::flat_hash_map<Id, Block*> blocks_;
  absl::flat_hash_map<Id, Id> selector_types_;
};

}  // namespace

absl::Status BudgetLoops(const spirv::Index& index, Harness& harness, uint32_t factor) {
  for (spirv::Function& function : harness.builder().module().functions) {
    Budgeter budgeter(index, harness, function);
    // Inner loops come later, and go first, so that an outer loop has the last word on a branch.
    for (size_t i = function.blocks.size(); i-- > 0;) {
      Block& block = function.blocks[i];
      if (Ending(block)->op == spv::OpLoopMerge) RETURN_IF_ERROR(budgeter.Budget(block, factor));
    }
  }
  return absl::OkStatus();
}

}  // namespace shadercache::verifier

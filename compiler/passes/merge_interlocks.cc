#include "compiler/passes/merge_interlocks.h"

#include <algorithm>
#include <functional>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/control_flow.h"
#include "compiler/spirv/uses.h"

namespace shadercache::passes {
namespace {

using spirv::Block;
using spirv::Function;
using spirv::Id;
using spirv::Instruction;

bool IsInterlock(const Instruction& each) {
  return each.op == spv::OpBeginInvocationInterlockEXT ||
         each.op == spv::OpEndInvocationInterlockEXT;
}

bool IsReturn(const Instruction& each) {
  return each.op == spv::OpReturn || each.op == spv::OpReturnValue;
}

bool MayPrecedePhi(const Instruction& each) {
  return each.op == spv::OpPhi || each.op == spv::OpVariable || each.op == spv::OpLine ||
         each.op == spv::OpNoLine;
}

// What goes before an instruction of the module. Those are told by their addresses.
using Marks = absl::flat_hash_map<const Instruction*, spirv::Words>;

class Placer {
 public:
  explicit Placer(const spirv::Module& module) : index_(module) {
    ForEachInBlocks(module, [&](const Instruction& each) {
      if (each.op == spv::OpFunctionCall) ++calls_[each[0]];
    });
    for (const Function& function : module.functions) {
      for (const Function* reached : ReachableFunctions(index_, function.id())) {
        for (const Block& block : reached->blocks) {
          if (std::ranges::any_of(block.body, IsInterlock)) locking_.insert(function.id());
        }
      }
    }
  }

  Marks Place() {
    spirv::IdSet done;
    for (const spirv::EntryPoint& entry : index_.entry_points()) {
      if (!locking_.contains(entry.function) || !done.insert(entry.function).second) continue;
      for (const Function* function = index_.FindFunction(entry.function); function != nullptr;)
        function = PlaceIn(*function);
    }
    return std::move(marks_);
  }

 private:
  // An instruction that runs at most once and outside any construct, or a whole construct.
  struct Statement {
    // The next instruction to run when it starts.
    const Instruction* start = nullptr;
    bool locks = false;
    bool returns = false;
  };

  bool Locks(const Instruction& each) const {
    return IsInterlock(each) || (each.op == spv::OpFunctionCall && locking_.contains(each[0]));
  }

  // Adds to `statement` all from `first` up to `merge`.
  void Absorb(const spirv::ControlFlow& flow, Id first, Id merge, Statement& statement) const {
    spirv::IdSet seen = {first, merge};
    for (std::vector<Id> open = {first}; !open.empty();) {
      const Block& block = *flow.Find(open.back());
      open.pop_back();
      for (const Instruction& each : block.body) {
        statement.locks |= Locks(each);
        statement.returns |= IsReturn(each);
      }
      for (const Id next : flow.Successors(block.label)) {
        if (seen.insert(next).second) open.push_back(next);
      }
    }
  }

  std::vector<Statement> Statements(const Function& function) const {
    const spirv::ControlFlow flow(index_, function);
    std::vector<Statement> statements;
    spirv::IdSet seen;
    for (const Block* block = &function.blocks.front();
         block != nullptr && seen.insert(block->label).second;) {
      const Instruction* merge = MergeOf(*block);
      const spirv::Words& successors = flow.Successors(block->label);
      // A loop's header runs many times, so the loop is part of the branch that leads to it.
      const bool is_loop = merge != nullptr && merge->op == spv::OpLoopMerge;
      for (const Instruction& each : block->body) {
        if (is_loop) break;
        if (MayPrecedePhi(each)) continue;
        statements.push_back({&each, Locks(each), IsReturn(each)});
        if (&each == merge) break;
      }
      if (merge == nullptr && successors.size() <= 1) {
        block = successors.empty() ? nullptr : flow.Find(successors[0]);
        continue;
      }
      const Id end = merge == nullptr ? 0 : (*merge)[0];
      for (const Id next : is_loop ? spirv::Words{block->label} : successors) {
        if (next != end) Absorb(flow, next, end, statements.back());
      }
      block = flow.Find(end);
    }
    return statements;
  }

  // Returns the function to place the section in instead, if one call holds all of it.
  const Function* PlaceIn(const Function& function) {
    const std::vector<Statement> statements = Statements(function);
    const auto first = std::ranges::find_if(
        statements, [](const Statement& each) { return each.locks || each.returns; });
    const auto last =
        std::ranges::find_if(statements.rbegin(), statements.rend(), &Statement::locks).base();
    if (last <= first) return nullptr;
    const Instruction& start = *first->start;
    if (last == first + 1 && start.op == spv::OpFunctionCall && calls_[start[0]] == 1)
      return index_.FindFunction(start[0]);

    marks_[&start].push_back(spv::OpBeginInvocationInterlockEXT);
    if (last != statements.end() && std::none_of(first, last, std::mem_fn(&Statement::returns))) {
      marks_[last->start].push_back(spv::OpEndInvocationInterlockEXT);
      return nullptr;
    }
    for (const Block& block : function.blocks) {
      for (const Instruction& each : block.body) {
        if (IsReturn(each)) marks_[&each].push_back(spv::OpEndInvocationInterlockEXT);
      }
    }
    return nullptr;
  }

  const spirv::Index index_;
  absl::flat_hash_map<Id, int> calls_;
  // The functions from which an interlock can be reached.
  spirv::IdSet locking_;
  Marks marks_;
};

}  // namespace

bool MergeInterlocks(spirv::Module& module) {
  bool has_any = false;
  ForEachInBlocks(module, [&](const Instruction& each) { has_any |= IsInterlock(each); });
  if (!has_any) return false;
  const std::string before = Serialize(module);
  const Marks marks = Placer(module).Place();
  spirv::Builder builder(module);
  RewriteInstructions(builder, [&](const Instruction& each, spirv::Emitter& emitter) {
    if (const auto found = marks.find(&each); found != marks.end()) {
      for (const uint32_t op : found->second) emitter.Do(static_cast<spv::Op>(op));
    }
    return IsInterlock(each);
  });
  return Serialize(module) != before;
}

}  // namespace shadercache::passes

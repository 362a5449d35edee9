#include "compiler/passes/repair_phis.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "base/status_macros.h"
#include "compiler/spirv/control_flow.h"
#include "compiler/spirv/uses.h"

namespace shadercache::passes {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Words;

// A value of a phi, the block that it names, and the predecessors that may have been meant.
struct Incoming {
  Id value = 0;
  Id named = 0;
  Words candidates;
  Id meant = 0;
};

// Pairs off values and predecessors for as long as a pairing is forced. That ends with all of them
// paired exactly if there is one way to do it, but for the order of values that are alike.
bool PairOff(std::vector<Incoming>& values) {
  for (size_t paired = 0; paired < values.size(); ++paired) {
    std::map<Id, std::vector<Incoming*>> suitors;
    std::pair<Incoming*, Id> forced;
    for (Incoming& value : values) {
      for (const Id candidate : value.candidates) suitors[candidate].push_back(&value);
      if (value.candidates.size() == 1) forced = {&value, value.candidates[0]};
    }
    for (const auto& [block, rivals] : suitors) {
      const Incoming& first = *rivals.front();
      const auto is_alike = [&](const Incoming* other) {
        return other->value == first.value && other->candidates == first.candidates;
      };
      if (std::ranges::all_of(rivals, is_alike)) forced = {rivals.front(), block};
    }
    if (forced.first == nullptr) return false;
    forced.first->meant = forced.second;
    forced.first->candidates.clear();
    for (Incoming& value : values) {
      Words& left = value.candidates;
      left.erase(std::remove(left.begin(), left.end(), forced.second), left.end());
    }
  }
  return true;
}

std::string List(const Words& ids) {
  return ids.empty() ? "no block" : "%" + absl::StrJoin(ids, ", %");
}

class Repairer {
 public:
  Repairer(const spirv::Index& index, const spirv::Function& function) : flow_(index, function) {
    const std::string name = index.Name(function.id());
    place_ = absl::StrCat("in function %", name.empty() ? absl::StrCat(function.id()) : name);
    for (const spirv::Block& block : function.blocks) {
      for (const Instruction& instruction : block.body) homes_[instruction.id] = block.label;
    }
  }

  absl::Status Repair(Id block, Instruction& phi, std::vector<std::string>& repairs) const {
    const Words& predecessors = flow_.Predecessors(block);
    Words named;
    for (size_t i = 1; i < phi.operands.size(); i += 2) named.push_back(phi[i]);
    if (std::ranges::is_permutation(named, predecessors)) return absl::OkStatus();

    std::vector<Incoming> values;
    const auto fits = [&](bool with_breaks) {
      values.clear();
      for (size_t i = 0; i < named.size(); ++i) {
        values.push_back(
            {phi[2 * i], named[i], Candidates(phi[2 * i], named[i], block, with_breaks)});
      }
      return PairOff(values);
    };
    if (named.size() != predecessors.size() || (!fits(false) && !fits(true))) {
      return absl::InvalidArgumentError(absl::StrCat(
          place_, ", OpPhi %", phi.id, " names ", List(named), ", but its block %", block,
          " is reached from ", List(predecessors),
          ", and no single repair fits; have the front end name the block that really branches"));
    }
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i].meant == values[i].named) continue;
      phi.operands[2 * i + 1] = values[i].meant;
      repairs.push_back(absl::StrCat(place_, ", OpPhi %", phi.id, " named %", values[i].named,
                                     " for a branch that comes from %", values[i].meant));
    }
    return absl::OkStatus();
  }

 private:
  // Where control goes next at the same depth: over a construct, unless that is the loop to which
  // `target` belongs.
  Words NextAfter(Id label, Id target) const {
    const Instruction* merge = MergeOf(*flow_.Find(label));
    const bool is_its_loop = merge != nullptr && merge->op == spv::OpLoopMerge &&
                             (target == label || target == (*merge)[0] || target == (*merge)[1]);
    return merge == nullptr || is_its_loop ? flow_.Successors(label) : Words{(*merge)[0]};
  }

  // Whether a block that `header` dominates lies in its construct, unless that ends at `target`.
  bool IsInside(Id header, Id label, Id target) const {
    const Instruction* merge = MergeOf(*flow_.Find(header));
    return merge != nullptr && (*merge)[0] != target && !flow_.Dominates((*merge)[0], label);
  }

  // The predecessors of `target` that carry on from `named`, and in which `value` is defined.
  // `with_breaks` adds those inside the construct that it opens, which break out or continue.
  Words Candidates(Id value, Id named, Id target, bool with_breaks) const {
    const auto home = homes_.find(value);
    Words candidates;
    spirv::IdSet seen = {named, target};
    for (std::vector<Id> pending = {named}; !pending.empty();) {
      const Id label = pending.back();
      pending.pop_back();
      if (flow_.Find(label) == nullptr || !flow_.Dominates(named, label)) continue;
      if (std::ranges::count(flow_.Successors(label), target) > 0 &&
          (home == homes_.end() || flow_.Dominates(home->second, label))) {
        candidates.push_back(label);
      }
      Words onward = NextAfter(label, target);
      if (with_breaks && IsInside(named, label, target))
        onward.insert(onward.end(), flow_.Successors(label).begin(), flow_.Successors(label).end());
      for (const Id next : onward) {
        if (seen.insert(next).second) pending.push_back(next);
      }
    }
    return candidates;
  }

  const spirv::ControlFlow flow_;
  std::string place_;
  // The block that defines each value.
  absl::flat_hash_map<Id, Id> homes_;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> RepairPhis(spirv::Module& module) {
  // A repair changes only a phi's operands, so the index and the graphs stay true.
  const spirv::Index index(module);
  std::vector<std::string> repairs;
  for (spirv::Function& function : module.functions) {
    const Repairer repairer(index, function);
    for (spirv::Block& block : function.blocks) {
      for (Instruction& phi : block.body) {
        if (phi.op == spv::OpPhi) RETURN_IF_ERROR(repairer.Repair(block.label, phi, repairs));
      }
    }
  }
  return repairs;
}

}  // namespace shadercache::passes

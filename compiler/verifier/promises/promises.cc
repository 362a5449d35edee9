#include "compiler/verifier/promises/promises.h"

#include <absl/strings/str_cat.h>
#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "compiler/spirv/control_flow.h"
#include "compiler/spirv/resources.h"
#include "compiler/spirv/uses.h"
#include "compiler/verifier/instrument/isolate.h"
#include "compiler/verifier/plan/data_flow.h"
#include "compiler/verifier/plan/descriptor_paths.h"
#include "compiler/verifier/plan/sources.h"
#include "compiler/verifier/plan/stage_variables.h"

namespace shadercache::verifier {
namespace {

using spirv::Id;
using spirv::Index;
using spirv::Instruction;

constexpr std::pair<spv::Decoration, const char*> kKept[] = {
    {spv::DecorationVolatile, "Volatile"},
    {spv::DecorationCoherent, "Coherent"},
    {spv::DecorationInvariant, "Invariant"}};

bool HasVolatileOperand(const Instruction& access) {
  return (access.op == spv::OpLoad || access.op == spv::OpStore) &&
         (access[access.op == spv::OpLoad ? 1 : 2] & spv::MemoryAccessVolatileMask) != 0;
}

bool IsBarrier(spv::Op op) { return op == spv::OpControlBarrier || op == spv::OpMemoryBarrier; }

class PromiseFinder {
 public:
  explicit PromiseFinder(const Index& index) : index_(index), sources_(index) {
    for (const spirv::Resource& resource : FindResources(index)) {
      places_[resource.variable] = absl::StrCat("binding ", resource.set, ":", resource.binding);
    }
    for (const StageVariable& variable : FindStageVariables(index))
      places_[variable.variable] = variable.place;
    for (const Id variable : FindVariables(index.module(), spv::StorageClassInput)) {
      places_.try_emplace(
          variable, BuiltInName(index.Decoration(variable, spv::DecorationBuiltIn).value_or(0)));
    }
    ForEachInBlocks(index.module(), [&](const Instruction& each) {
      for (const Id operand : IdOperands(each)) used_.insert(operand);
    });
  }

  Promises Find() {
    AddDecorations();
    AddAccesses();
    AddArithmetic();
    const spirv::IdSet live = LiveBlocks();
    for (const spirv::Function& function : index_.module().functions) {
      for (const spirv::Block& block : function.blocks) {
        for (const Instruction& instruction : block.body)
          AddEvent(instruction, live.contains(block.label));
      }
    }
    return std::move(promises_);
  }

 private:
  std::string PlaceOf(Id variable) const {
    return places_.contains(variable) ? places_.at(variable) : "memory";
  }

  SourceNames NamesOf(Id value) const {
    SourceNames names;
    for (const Source& source : sources_.Of(value))
      names.insert(absl::StrCat(PlaceOf(source.variable), "+", source.offset));
    return names;
  }

  void AddDecorations() {
    for (const auto& [variable, place] : places_) {
      const Instruction& type = index_[index_.StripArrays(index_.Pointee(variable))];
      const uint32_t members = type.op == spv::OpTypeStruct ? type.operands.size() : 0;
      for (uint32_t i = 0; i < std::max(members, 1U); ++i) {
        auto& found =
            promises_.decorations[members == 0 ? place : absl::StrCat(place, ", member ", i)];
        for (const auto& [kind, name] : kKept) {
          if (index_.Has(variable, kind) || index_.Has(type.id, kind, i)) found.insert(name);
        }
      }
    }
  }

  void AddAccesses() {
    const auto paths = FindDescriptorPaths(index_);
    ForEachInBlocks(index_.module(), [&](const Instruction& access) {
      const auto found = paths.find(access[0]);
      if (found == paths.end() || paths.contains(access.id) || !spirv::IsIdOperand(access.op, 0))
        return;
      const DescriptorPath& path = found->second;
      const Marking earlier = path.non_uniform ? Marking::kEarlierStep : Marking::kNone;
      promises_.accesses.push_back(
          {PlaceOf(path.array), NamesOf(path.index),
           index_.Has(access[0], spv::DecorationNonUniform) ? Marking::kOperand : earlier});
    });
  }

  void AddArithmetic() {
    const DataFlow flow(index_);
    for (const auto& [variable, place] : places_) {
      const Precision& precision = flow.Of(variable).precision;
      if (precision.contractible) promises_.contractible_places.insert(place);
      if (precision.precise && !precision.contractible) promises_.precise_places.insert(place);
    }
    ForEachInBlocks(index_.module(), [&](const Instruction& each) {
      const bool is_fma = each.op == spv::OpExtInst && each[1] == GLSLstd450Fma;
      if (!is_fma && (each.op < spv::OpFAdd || each.op > spv::OpDot)) return;
      const bool precise = index_.Has(each.id, spv::DecorationNoContraction);
      (precise ? promises_.precise : promises_.contractible)
          .emplace(is_fma ? spv::OpFAdd : each.op, NamesOf(each.id));
    });
  }

  bool IsVolatile(Id pointer) const {
    for (; spirv::IsAccessChain(index_[pointer].op); pointer = index_[pointer][0]) {
      Id type = index_.Pointee(index_[pointer][0]);
      for (const Id step : index_[pointer].From(1)) {
        const uint64_t member = index_.Value(step).value_or(0);
        if (index_.Has(type, spv::DecorationVolatile, member)) return true;
        type = index_.Element(type, member);
      }
    }
    return index_.Has(pointer, spv::DecorationVolatile);
  }

  void AddEvent(const Instruction& instruction, bool is_live) {
    std::string event;
    const bool is_access = instruction.op == spv::OpStore ||
                           (instruction.op == spv::OpLoad && used_.contains(instruction.id));
    if (IsBarrier(instruction.op)) {
      event = instruction.op == spv::OpControlBarrier ? "a barrier" : "a memory barrier";
    } else if (is_access && (HasVolatileOperand(instruction) || IsVolatile(instruction[0]))) {
      Id root = instruction[0];
      while (spirv::IsAccessChain(index_[root].op)) root = index_[root][0];
      event = "a Volatile access to " + PlaceOf(root);
    } else {
      return;
    }
    ++promises_.events[event].all;
    promises_.events[event].live += is_live ? 1 : 0;
  }

  // Where control is sure to be able to go next. Past a choice that constants decide, that is only
  // its merge block, and not even that if one of its arms leaves.
  spirv::Words SureSuccessors(const spirv::ControlFlow& flow, const spirv::Block& block) const {
    const spirv::Words& successors = flow.Successors(block.label);
    const Instruction* merge = MergeOf(block);
    if (merge == nullptr || merge->op != spv::OpSelectionMerge || successors.size() < 2 ||
        !sources_.Of(block.body.back()[0]).empty()) {
      return successors;
    }
    const bool leaves = std::ranges::any_of(
        successors, [&](Id arm) { return arm != (*merge)[0] && flow.Successors(arm).empty(); });
    return leaves ? spirv::Words() : spirv::Words{(*merge)[0]};
  }

  spirv::IdSet LiveBlocks() const {
    spirv::IdSet live;
    for (std::vector<Id> calls = {index_.entry_points().front().function}; !calls.empty();) {
      const spirv::Function& function = *index_.FindFunction(calls.back());
      calls.pop_back();
      if (function.blocks.empty() || live.contains(function.blocks.front().label)) continue;
      const spirv::ControlFlow flow(index_, function);
      for (std::vector<Id> pending = {function.blocks.front().label}; !pending.empty();) {
        const spirv::Block& block = *flow.Find(pending.back());
        pending.pop_back();
        if (!live.insert(block.label).second) continue;
        for (const Id next : SureSuccessors(flow, block)) pending.push_back(next);
        for (const Instruction& call : block.body) {
          if (call.op == spv::OpFunctionCall) calls.push_back(call[0]);
        }
      }
    }
    return live;
  }

  const Index& index_;
  const Sources sources_;
  std::map<Id, std::string> places_;
  spirv::IdSet used_;
  Promises promises_;
};

}  // namespace

bool PromisesAnything(const spirv::Module& module) {
  bool found = std::ranges::any_of(module.globals, [](const Instruction& global) {
    if (global.op != spv::OpDecorate && global.op != spv::OpMemberDecorate) return false;
    const uint32_t kind = global[global.op == spv::OpDecorate ? 1 : 2];
    return kind == spv::DecorationNonUniform || kind == spv::DecorationNoContraction ||
           std::ranges::any_of(kKept, [&](const auto& kept) { return kind == kept.first; });
  });
  ForEachInBlocks(module, [&](const Instruction& each) {
    found = found || HasVolatileOperand(each) || IsBarrier(each.op);
  });
  return found;
}

Promises FindPromises(const Index& index, const spirv::EntryPoint& entry) {
  const spirv::Module isolated = IsolateEntryPoint(index, entry);
  const Index isolated_index(isolated);
  return PromiseFinder(isolated_index).Find();
}

}  // namespace shadercache::verifier

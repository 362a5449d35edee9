#include "compiler/verifier/static_checks.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_cat.h>

#include "compiler/spirv/uses.h"
#include "compiler/verifier/counterpart.h"
#include "compiler/verifier/instrument/isolate.h"
#include "compiler/verifier/plan/data_flow.h"
#include "compiler/verifier/plan/descriptor_paths.h"
#include "compiler/verifier/plan/stage_variables.h"

namespace shadercache::verifier {
namespace {

using spirv::Id;
using spirv::Index;
using spirv::Instruction;

// How strongly a module keeps each promise, by a sentence that says what its loss means. The
// candidate may lack an entry, since the code may be gone, but must not have a lower one.
using Promises = std::map<std::string, int>;

bool HasVolatileOperand(const Instruction& access) {
  return (access.op == spv::OpLoad || access.op == spv::OpStore) &&
         (access[access.op == spv::OpLoad ? 1 : 2] & spv::MemoryAccessVolatileMask) != 0;
}

bool PromisesAnything(const spirv::Module& module) {
  bool found = std::ranges::any_of(module.globals, [](const Instruction& global) {
    if (global.op != spv::OpDecorate && global.op != spv::OpMemberDecorate) return false;
    const uint32_t kind = global[global.op == spv::OpDecorate ? 1 : 2];
    return kind == spv::DecorationNonUniform || kind == spv::DecorationNoContraction ||
           kind == spv::DecorationVolatile || kind == spv::DecorationInvariant;
  });
  ForEachInBlocks(module,
                  [&](const Instruction& each) { found = found || HasVolatileOperand(each); });
  return found;
}

class PromiseFinder {
 public:
  explicit PromiseFinder(const Index& index) : index_(index) {
    for (const spirv::Resource& resource : FindResources(index)) {
      places_[resource.variable] = absl::StrCat("binding ", resource.set, ":", resource.binding);
    }
    for (const StageVariable& variable : FindStageVariables(index))
      places_[variable.variable] = variable.place;
    for (const Id variable : FindVariables(index.module(), spv::StorageClassInput)) {
      places_.try_emplace(
          variable, absl::StrCat("built-in ",
                                 index.Decoration(variable, spv::DecorationBuiltIn).value_or(0)));
    }
  }

  Promises Find() {
    AddNonUniform();
    AddVolatileAccesses();
    const DataFlow flow(index_);
    for (const auto& [variable, place] : places_) {
      promises_["Volatile is gone from " + place] +=
          CountDecorated(variable, spv::DecorationVolatile);
      promises_["Invariant is gone from " + place] +=
          CountDecorated(variable, spv::DecorationInvariant);
      const Precision& precision = flow.Of(variable).precision;
      if (precision.precise || precision.contractible) {
        promises_["NoContraction is gone from arithmetic that reaches " + place] =
            precision.precise ? (precision.contractible ? 1 : 2) : 0;
      }
    }
    return std::move(promises_);
  }

 private:
  int CountDecorated(Id variable, spv::Decoration kind) const {
    int count = index_.Has(variable, kind) ? 1 : 0;
    const Instruction& type = index_[index_.StripArrays(index_.Pointee(variable))];
    for (uint32_t i = 0; type.op == spv::OpTypeStruct && i < type.operands.size(); ++i) {
      count += index_.Has(type.id, kind, i) ? 1 : 0;
    }
    return count;
  }

  // Vulkan wants it on the very operand that an access takes. Some front ends put it only on an
  // earlier step, which drivers honour too.
  void AddNonUniform() {
    const auto paths = FindDescriptorPaths(index_);
    ForEachInBlocks(index_.module(), [&](const Instruction& access) {
      const auto path = paths.find(access[0]);
      if (path == paths.end() || paths.contains(access.id) || !spirv::IsIdOperand(access.op, 0))
        return;
      const int strength = index_.Has(access[0], spv::DecorationNonUniform) ? 2
                           : path->second.non_uniform                       ? 1
                                                                            : 0;
      const std::string& place = places_[path->second.array];
      int& weakest =
          promises_.try_emplace("NonUniform is gone from an access to " + place, strength)
              .first->second;
      weakest = std::min(weakest, strength);
      int& any = promises_["NonUniform is gone from every access to " + place];
      any = std::max(any, std::min(strength, 1));
    });
  }

  // Inlining and unrolling only add accesses, so fewer means that two were merged, or one dropped.
  void AddVolatileAccesses() {
    spirv::IdSet used;
    ForEachInBlocks(index_.module(), [&](const Instruction& each) {
      for (const Id operand : IdOperands(each)) used.insert(operand);
    });
    const auto sentence = [](const std::string& place) {
      return "a Volatile access to " + place + " was merged or dropped";
    };
    for (const auto& [variable, place] : places_) promises_[sentence(place)] = 0;
    promises_[sentence("memory")] = 0;
    ForEachInBlocks(index_.module(), [&](const Instruction& access) {
      if (access.op != spv::OpStore && (access.op != spv::OpLoad || !used.contains(access.id)))
        return;
      Id root = access[0];
      while (spirv::IsAccessChain(index_[root].op)) root = index_[root][0];
      if (HasVolatileOperand(access) ||
          (places_.contains(root) && CountDecorated(root, spv::DecorationVolatile) > 0)) {
        ++promises_[sentence(places_.contains(root) ? places_[root] : "memory")];
      }
    });
  }

  const Index& index_;
  std::map<Id, std::string> places_;
  Promises promises_;
};

Promises PromisesOf(const Index& index, const spirv::EntryPoint& entry) {
  const spirv::Module isolated = IsolateEntryPoint(index, entry);
  const Index isolated_index(isolated);
  return PromiseFinder(isolated_index).Find();
}

}  // namespace

std::optional<std::string> FindLostPromise(const Index& reference, const Index& candidate) {
  if (!PromisesAnything(reference.module())) return std::nullopt;
  for (const spirv::EntryPoint& entry : reference.entry_points()) {
    const spirv::EntryPoint* other = Counterpart(entry, candidate);
    if (other == nullptr) continue;
    const Promises kept = PromisesOf(candidate, *other);
    for (const auto& [loss, strength] : PromisesOf(reference, entry)) {
      if (const auto found = kept.find(loss); found != kept.end() && found->second < strength)
        return loss;
    }
  }
  return std::nullopt;
}

}  // namespace shadercache::verifier

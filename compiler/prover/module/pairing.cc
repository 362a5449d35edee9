#include "compiler/prover/module/pairing.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/str_cat.h>

#include "compiler/spirv/uses.h"

namespace shadercache::prover {
namespace {

using Setting = std::vector<uint32_t>;

std::set<Setting> OperandsOf(const Program& program, spv::Op op) {
  std::set<Setting> found;
  for (const Instruction& global : program.module().globals) {
    if (global.op == op) found.emplace(global.operands.begin(), global.operands.end());
  }
  return found;
}

std::set<Setting> ModesOf(Program& program, const spirv::EntryPoint& entry) {
  std::set<Setting> modes;
  for (const Instruction& global : program.module().globals) {
    const bool has_ids = global.op == spv::OpExecutionModeId;
    if ((has_ids || global.op == spv::OpExecutionMode) && global[0] == entry.function) {
      Setting mode = {global[1]};
      for (const uint32_t word : global.From(2))
        mode.push_back(has_ids ? program.Describe(word) : word);
      modes.insert(mode);
    } else if (global.type != 0 && global.op != spv::OpVariable &&
               (program.MarksOf(global.id) & kOtherDecoration) != 0 &&
               program.index().Has(global.id, spv::DecorationBuiltIn)) {
      modes.insert({spv::ExecutionModeLocalSize, program.Describe(global.id)});
    }
  }
  return modes;
}

// Those of specialization constants, which are computed whether or not the shader needs them.
std::set<Signature> DivisorsOf(Program& program) {
  std::set<Signature> divisors;
  for (const Instruction& global : program.module().globals) {
    if (global.op != spv::OpSpecConstantOp || global[0] < spv::OpUDiv || global[0] > spv::OpSMod)
      continue;
    const Instruction& divisor = program[global[2]];
    if (divisor.op != spv::OpConstant || divisor[0] == 0 || divisor[0] == UINT32_MAX)
      divisors.insert(program.Describe(divisor.id));
  }
  return divisors;
}

bool UsesSubgroups(const Program& program) {
  return std::ranges::any_of(OperandsOf(program, spv::OpCapability), [](const Setting& capability) {
    return (capability[0] >= spv::CapabilityGroupNonUniform &&
            capability[0] <= spv::CapabilityGroupNonUniformQuad) ||
           capability[0] == spv::CapabilitySubgroupBallotKHR ||
           capability[0] == spv::CapabilitySubgroupVoteKHR;
  });
}

// Such a variable changes what the pipeline does just by being there.
bool MattersUnused(const Program& program, Id variable) {
  const spirv::Index& index = program.index();
  const Instruction& type = index[index.StripArrays(index.Pointee(variable))];
  const bool is_output = index[variable][0] == spv::StorageClassOutput;
  const auto matters = [&](Id id, uint32_t member) {
    const std::optional<uint32_t> built_in = index.Decoration(id, spv::DecorationBuiltIn, member);
    if (is_output) return built_in.has_value();
    return built_in == spv::BuiltInSampleId || built_in == spv::BuiltInSamplePosition ||
           index.Has(id, spv::DecorationSample, member) ||
           index.Has(id, spv::DecorationPassthroughNV, member);
  };
  for (uint32_t i = 0; type.op == spv::OpTypeStruct && i < type.operands.size(); ++i) {
    if (matters(type.id, i)) return true;
  }
  return matters(variable, spirv::Index::kWhole);
}

std::set<Signature> PresenceOf(Program& program, const spirv::EntryPoint& entry) {
  std::set<Signature> present;
  for (const Id variable : entry.interface) {
    if (MattersUnused(program, variable)) present.insert(program.Describe(variable));
  }
  return present;
}

bool IsNameless(const Instruction& global) {
  if (global.op != spv::OpVariable) return false;
  switch (global[0]) {
    case spv::StorageClassUniformConstant:
    case spv::StorageClassUniform:
    case spv::StorageClassStorageBuffer:
    case spv::StorageClassPushConstant:
    case spv::StorageClassInput:
    case spv::StorageClassOutput:
    case spv::StorageClassPrivate:
      return false;
    default:
      return true;
  }
}

// What a pipeline must provide for an entry point, whether or not the code that names it ever runs.
std::multiset<Signature> ResourcesOf(Program& program, const spirv::EntryPoint& entry) {
  std::set<Id> used;
  const auto note = [&](Id id) {
    const Instruction& variable = program[id];
    if (variable.op != spv::OpVariable) return;
    if (variable[0] != spv::StorageClassFunction && variable[0] != spv::StorageClassPrivate &&
        variable[0] != spv::StorageClassInput && variable[0] != spv::StorageClassOutput)
      used.insert(id);
  };
  std::ranges::for_each(entry.interface, note);
  for (const spirv::Function* function : ReachableFunctions(program.index(), entry.function)) {
    for (const spirv::Block& block : function->blocks) {
      for (const Instruction& instruction : block.body) {
        for (size_t i = 0; i < instruction.operands.size(); ++i) {
          if (program[instruction[i]].op == spv::OpVariable &&
              spirv::IsIdOperand(instruction.op, i))
            note(instruction[i]);
        }
      }
    }
  }
  std::multiset<Signature> resources;
  for (const Id id : used) resources.insert(program.Describe(id));
  return resources;
}

std::vector<Id> NamelessVariables(const Program& program) {
  std::vector<Id> variables;
  for (const Instruction& global : program.module().globals) {
    if (IsNameless(global)) variables.push_back(global.id);
  }
  return variables;
}

Numbering NumberInOrder(Program& program, bool by_id) {
  Numbering numbering;
  std::map<Signature, uint32_t> counts;
  for (const Id id : NamelessVariables(program))
    numbering.numbers[id] = by_id ? id : counts[program.Describe(id)]++;
  return numbering;
}

// Whether only loads of a variable itself can see what is stored in it.
bool IsUnaliased(const Program& program, Id variable) {
  return program[variable][0] == spv::StorageClassWorkgroup &&
         !program.index().Has(program.index().Pointee(variable), spv::DecorationBlock) &&
         !program.Declares(spv::CapabilityVariablePointers);
}

}  // namespace

std::optional<std::string> CompareModuleSettings(Program& reference, Program& candidate) {
  if (OperandsOf(reference, spv::OpMemoryModel) != OperandsOf(candidate, spv::OpMemoryModel))
    return "the memory models differ";
  for (const spv::Op op : {spv::OpCapability, spv::OpExtension}) {
    if (!std::ranges::includes(OperandsOf(reference, op), OperandsOf(candidate, op))) {
      return absl::StrCat("the candidate declares ",
                          op == spv::OpExtension ? "an extension" : "a capability",
                          " that the reference does not");
    }
  }
  const std::set<Signature> divisors = DivisorsOf(reference);
  if (!std::ranges::includes(divisors, DivisorsOf(candidate)))
    return "a specialization constant of the candidate might divide by zero";
  const auto lets_subgroup_size_vary = [](const Program& program) {
    return program.module().version >= spirv::Version(1, 6);
  };
  if (lets_subgroup_size_vary(reference) != lets_subgroup_size_vary(candidate) &&
      UsesSubgroups(reference))
    return "only one is SPIR-V 1.6, where the size of a subgroup may vary";
  if (reference.index().entry_points().size() != candidate.index().entry_points().size())
    return "they have different entry points";
  return std::nullopt;
}

std::optional<std::string> CompareEntryPoints(Program& reference, const spirv::EntryPoint& original,
                                              Program& candidate, const spirv::EntryPoint& entry) {
  const std::set<Setting> original_modes = ModesOf(reference, original);
  std::vector<Setting> changed;
  std::ranges::set_symmetric_difference(original_modes, ModesOf(candidate, entry),
                                        std::back_inserter(changed));
  if (!changed.empty()) return absl::StrCat("execution mode ", changed[0][0], " differs");
  const std::set<Signature> present = PresenceOf(reference, original);
  if (present != PresenceOf(candidate, entry))
    return "their built-in outputs, or their per-sample or passthrough inputs differ";
  const std::multiset<Signature> resources = ResourcesOf(reference, original);
  if (!std::ranges::includes(resources, ResourcesOf(candidate, entry)))
    return "the candidate uses a binding or shared memory that is not the reference's";
  const auto outputs = OutputsOf(reference, original);
  constexpr auto kSignature = &std::pair<Signature, Id>::first;
  if (!std::ranges::includes(outputs, OutputsOf(candidate, entry), {}, kSignature, kSignature))
    return "the candidate has an output that the reference does not";
  return std::nullopt;
}

std::vector<std::pair<Signature, Id>> OutputsOf(Program& program, const spirv::EntryPoint& entry) {
  std::vector<std::pair<Signature, Id>> outputs;
  for (const Id variable : entry.interface) {
    if (program[variable][0] == spv::StorageClassOutput)
      outputs.emplace_back(program.Describe(variable), variable);
  }
  std::ranges::sort(outputs);
  outputs.erase(std::unique(outputs.begin(), outputs.end()), outputs.end());
  if (std::ranges::adjacent_find(outputs, {}, &std::pair<Signature, Id>::first) != outputs.end())
    throw Stop{Outcome::kUnsupported, "two outputs of an entry point are in the same place"};
  return outputs;
}

std::pair<Numbering, Numbering> NumberVariables(Program& reference, Program& candidate) {
  const std::vector<Id> kept = NamelessVariables(candidate);
  const bool keeps_ids = std::ranges::all_of(kept, [&](Id id) {
    const Signature signature = candidate.Describe(id);
    return IsNameless(reference[id]) && reference.Describe(id) == signature;
  });
  Numbering original = NumberInOrder(reference, keeps_ids);
  Numbering numbering = NumberInOrder(candidate, keeps_ids);
  if (original.numbers.empty()) return {original, numbering};

  std::set<std::pair<Signature, uint32_t>> used;
  ForEachInBlocks(candidate.module(), [&](const Instruction& instruction) {
    for (const uint32_t word : instruction.operands) {
      if (const auto found = numbering.numbers.find(word); found != numbering.numbers.end())
        used.emplace(candidate.Describe(word), found->second);
    }
  });
  for (const Id id : NamelessVariables(reference)) {
    if (IsUnaliased(reference, id) &&
        !used.contains({reference.Describe(id), original.numbers[id]}))
      original.dropped.insert(id);
  }
  return {original, numbering};
}

}  // namespace shadercache::prover

#include "compiler/spirv/builder.h"

#include <algorithm>
#include <bit>

#include "compiler/spirv/uses.h"

namespace shadercache::spirv {
namespace {

// The order of the specification's "Logical Layout of a Module".
enum Section {
  kCapabilities,
  kExtensions,
  kImports,
  kMemoryModel,
  kEntryPoints,
  kModes,
  kSources,
  kNames,
  kProcesses,
  kAnnotations,
  kDeclarations
};

Section SectionOf(spv::Op op) {
  switch (op) {
    case spv::OpCapability:
      return kCapabilities;
    case spv::OpExtension:
      return kExtensions;
    case spv::OpExtInstImport:
      return kImports;
    case spv::OpMemoryModel:
      return kMemoryModel;
    case spv::OpEntryPoint:
      return kEntryPoints;
    case spv::OpExecutionMode:
    case spv::OpExecutionModeId:
      return kModes;
    case spv::OpString:
    case spv::OpSource:
    case spv::OpSourceContinued:
    case spv::OpSourceExtension:
      return kSources;
    case spv::OpName:
    case spv::OpMemberName:
      return kNames;
    case spv::OpModuleProcessed:
      return kProcesses;
    case spv::OpDecorationGroup:
    case spv::OpGroupDecorate:
    case spv::OpGroupMemberDecorate:
      return kAnnotations;
    default:
      return IsAboutFirstOperand(op) ? kAnnotations : kDeclarations;
  }
}

Words Joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Builder::Builder(Module& module) : module_(module) {
  for (const Instruction& global : module.globals) {
    if (global.id != 0 && global.op != spv::OpVariable) {
      declared_.try_emplace({global.op, global.type, global.operands}, global.id);
    }
  }
}

Id Builder::Declare(spv::Op op, Id type, const Words& operands) {
  Id& id = declared_[{op, type, operands}];
  if (id == 0) id = Add(op, type, operands);
  return id;
}

Id Builder::Add(spv::Op op, Id type, const Words& operands) {
  // A line number at the very end is the first function's. Before a declaration it would have
  // spirv-opt write a DebugNoLine outside any function.
  std::vector<Instruction>& globals = module_.globals;
  const bool ends_in_line = !globals.empty() && globals.back().op == spv::OpLine;
  return globals.insert(globals.end() - (ends_in_line ? 1 : 0), {op, type, NewId(), operands})->id;
}

Id Builder::FloatConstant(float value) {
  return Declare(spv::OpConstant, Float(), {std::bit_cast<uint32_t>(value)});
}

Id Builder::Variable(spv::StorageClass storage, Id pointee, Id initializer) {
  Words operands = {storage};
  if (initializer != 0) operands.push_back(initializer);
  return Add(spv::OpVariable, Pointer(storage, pointee), operands);
}

Builder::Buffer Builder::StorageBuffer(const Words& members, uint32_t set, uint32_t binding) {
  const bool has_own_class = module_.version >= Version(1, 3);
  Buffer buffer{
      .block = Add(spv::OpTypeStruct, 0, members),
      .storage = has_own_class ? spv::StorageClassStorageBuffer : spv::StorageClassUniform};
  buffer.variable = Variable(buffer.storage, buffer.block);
  Decorate(buffer.block, has_own_class ? spv::DecorationBlock : spv::DecorationBufferBlock);
  Decorate(buffer.variable, spv::DecorationDescriptorSet, {set});
  Decorate(buffer.variable, spv::DecorationBinding, {binding});
  return buffer;
}

Id Builder::Import(const std::string& set) {
  Id& id = declared_[{spv::OpExtInstImport, 0, StringWords(set)}];
  if (id == 0) Insert({spv::OpExtInstImport, 0, id = NewId(), StringWords(set)});
  return id;
}

void Builder::Name(Id target, const std::string& name) {
  Insert({.op = spv::OpName, .operands = Joined({target}, StringWords(name))});
}

void Builder::NameMember(Id structure, uint32_t member, const std::string& name) {
  Insert({.op = spv::OpMemberName, .operands = Joined({structure, member}, StringWords(name))});
}

void Builder::Decorate(Id target, spv::Decoration decoration, const Words& operands) {
  Insert({.op = spv::OpDecorate, .operands = Joined({target, decoration}, operands)});
}

void Builder::DecorateMember(Id structure, uint32_t member, spv::Decoration decoration,
                             const Words& operands) {
  Insert(
      {.op = spv::OpMemberDecorate, .operands = Joined({structure, member, decoration}, operands)});
}

void Builder::Require(spv::Capability capability) {
  InsertOnce({.op = spv::OpCapability, .operands = {capability}});
}

void Builder::RequireExtension(const std::string& name) {
  InsertOnce({.op = spv::OpExtension, .operands = StringWords(name)});
}

void Builder::Insert(Instruction instruction) {
  const auto end_of_section = std::ranges::find_if(module_.globals, [&](const Instruction& other) {
    return SectionOf(other.op) > SectionOf(instruction.op);
  });
  module_.globals.insert(end_of_section, std::move(instruction));
}

void Builder::InsertOnce(Instruction instruction) {
  const auto same = [&](const Instruction& other) {
    return other.op == instruction.op && other.operands == instruction.operands;
  };
  if (std::ranges::none_of(module_.globals, same)) Insert(std::move(instruction));
}

Id Emitter::Value(spv::Op op, Id type, const Words& operands) {
  return out_.emplace_back(Instruction{op, type, builder_.NewId(), operands}).id;
}

std::vector<Instruction>::iterator AfterPrologue(Block& block) {
  const auto in_prologue = [](const Instruction& instruction) {
    return instruction.op == spv::OpPhi || instruction.op == spv::OpVariable;
  };
  return std::find_if(block.body.rbegin(), block.body.rend(), in_prologue).base();
}

}  // namespace shadercache::spirv

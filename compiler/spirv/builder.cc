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
  kDebug,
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
    case spv::OpName:
    case spv::OpMemberName:
    case spv::OpModuleProcessed:
      return kDebug;
    case spv::OpDecorationGroup:
    case spv::OpGroupDecorate:
    case spv::OpGroupMemberDecorate:
      return kAnnotations;
    default:
      return IsAboutFirstOperand(op) ? kAnnotations : kDeclarations;
  }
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
  return module_.globals.emplace_back(Instruction{op, type, NewId(), operands}).id;
}

Id Builder::FloatConstant(float value) {
  return Declare(spv::OpConstant, Float(), {std::bit_cast<uint32_t>(value)});
}

Id Builder::Variable(spv::StorageClass storage, Id pointee, Id initializer) {
  Words operands = {storage};
  if (initializer != 0) operands.push_back(initializer);
  return Add(spv::OpVariable, Pointer(storage, pointee), operands);
}

void Builder::Decorate(Id target, spv::Decoration decoration, const Words& operands) {
  Instruction annotation{.op = spv::OpDecorate, .operands = {target, decoration}};
  annotation.operands.insert(annotation.operands.end(), operands.begin(), operands.end());
  Insert(std::move(annotation));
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

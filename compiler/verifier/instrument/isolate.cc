#include "compiler/verifier/instrument/isolate.h"

#include <algorithm>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/resources.h"
#include "compiler/spirv/uses.h"

namespace shadercache::verifier {
namespace {

using spirv::Id;
using spirv::IdSet;
using spirv::Instruction;

bool IsDebugSet(const Instruction& import) {
  if (import.op != spv::OpExtInstImport) return false;
  const std::string name = import.StringAt(0);
  return name.starts_with("NonSemantic.") || name.find("DebugInfo") != std::string::npos;
}

bool IsDebug(const spirv::Index& index, const Instruction& instruction) {
  switch (instruction.op) {
    case spv::OpLine:
    case spv::OpNoLine:
    case spv::OpSource:
    case spv::OpSourceContinued:
    case spv::OpString:
    case spv::OpDecorateString:
    case spv::OpMemberDecorateString:
      return true;
    case spv::OpExtInst:
      return IsDebugSet(index[instruction[0]]);
    case spv::OpDecorate:
      return instruction[1] == spv::DecorationRelaxedPrecision;
    case spv::OpMemberDecorate:
      return instruction[2] == spv::DecorationRelaxedPrecision;
    case spv::OpDecorateId:
      return instruction[1] == spv::DecorationCounterBuffer;
    default:
      return IsDebugSet(instruction);
  }
}

bool BelongsToAnother(const Instruction& global, const spirv::EntryPoint& entry) {
  if (global.op == spv::OpEntryPoint) {
    return global[0] != entry.model || global.StringAt(2) != entry.name;
  }
  return (global.op == spv::OpExecutionMode || global.op == spv::OpExecutionModeId) &&
         global[0] != entry.function;
}

// It is laid out as a buffer is, so it can be bound as one.
void BindShaderRecord(spirv::Module& module) {
  constexpr uint32_t kNoRealSet = 0xffff;
  const std::vector<Id> records = FindVariables(module, spv::StorageClassShaderRecordBufferKHR);
  for (Instruction& global : module.globals) {
    if ((global.op == spv::OpTypePointer || global.op == spv::OpVariable) &&
        global[0] == spv::StorageClassShaderRecordBufferKHR) {
      global.operands[0] = spv::StorageClassStorageBuffer;
    }
  }
  for (const Id record : records) {
    spirv::Builder builder(module);
    builder.RequireExtension("SPV_KHR_storage_buffer_storage_class");
    builder.Decorate(record, spv::DecorationDescriptorSet, {kNoRealSet});
    builder.Decorate(record, spv::DecorationBinding, {0});
  }
}

void DropDanglingAnnotations(spirv::Module& module) {
  IdSet defined;
  const auto define = [&](const Instruction& instruction) { defined.insert(instruction.id); };
  std::ranges::for_each(module.globals, define);
  ForEachInBlocks(module, define);
  for (const spirv::Function& function : module.functions) {
    std::ranges::for_each(function.header, define);
  }
  std::erase_if(module.globals, [&](const Instruction& global) {
    return spirv::IsAboutFirstOperand(global.op) && !defined.contains(global[0]);
  });
}

}  // namespace

spirv::Module IsolateEntryPoint(const spirv::Index& index, const spirv::EntryPoint& entry) {
  const spirv::Module& source = index.module();
  spirv::Module module{.version = source.version, .bound = source.bound};
  const auto is_debug = [&](const Instruction& each) { return IsDebug(index, each); };
  IdSet used;
  for (const spirv::Function* reachable : ReachableFunctions(index, entry.function)) {
    spirv::Function& function = module.functions.emplace_back(*reachable);
    std::erase_if(function.header, is_debug);
    function.trailer.resize(1);
    for (spirv::Block& block : function.blocks) std::erase_if(block.body, is_debug);
  }
  ForEachInBlocks(module, [&](const Instruction& instruction) {
    for (const Id id : IdOperands(instruction)) used.insert(id);
  });
  // An output that is never written still counts, if it has an initializer.
  for (const Id id : entry.interface) {
    if (index[id][0] == spv::StorageClassOutput && index[id][1] != 0) used.insert(id);
  }
  // The NV instructions name a payload by its location.
  for (const auto storage : {spv::StorageClassRayPayloadKHR, spv::StorageClassCallableDataKHR}) {
    for (const Id payload : FindVariables(source, storage)) used.insert(payload);
  }
  for (const Instruction& global : source.globals) {
    const bool unused = global.op == spv::OpVariable && !used.contains(global.id);
    if (!unused && !is_debug(global) && !BelongsToAnother(global, entry)) {
      module.globals.push_back(global);
    }
  }
  DropDanglingAnnotations(module);
  BindShaderRecord(module);
  RelistInterface(module);
  return module;
}

void RelistInterface(spirv::Module& module) {
  Instruction& entry = *std::ranges::find(module.globals, spv::OpEntryPoint, &Instruction::op);
  entry.operands.resize(2 + spirv::StringWords(entry.StringAt(2)).size());
  for (const Instruction& global : module.globals) {
    if (global.op == spv::OpVariable &&
        (module.version >= spirv::Version(1, 4) || global[0] == spv::StorageClassInput ||
         global[0] == spv::StorageClassOutput)) {
      entry.operands.push_back(global.id);
    }
  }
}

}  // namespace shadercache::verifier

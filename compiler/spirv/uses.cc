#include "compiler/spirv/uses.h"

#include <algorithm>

namespace shadercache::spirv {

size_t ImageOperandsPosition(spv::Op op) {
  switch (op) {
    case spv::OpImageSampleImplicitLod:
    case spv::OpImageSampleExplicitLod:
    case spv::OpImageSampleProjImplicitLod:
    case spv::OpImageSampleProjExplicitLod:
    case spv::OpImageFetch:
    case spv::OpImageRead:
    case spv::OpImageSparseSampleImplicitLod:
    case spv::OpImageSparseSampleExplicitLod:
    case spv::OpImageSparseFetch:
    case spv::OpImageSparseRead:
      return 2;
    case spv::OpImageSampleDrefImplicitLod:
    case spv::OpImageSampleDrefExplicitLod:
    case spv::OpImageSampleProjDrefImplicitLod:
    case spv::OpImageSampleProjDrefExplicitLod:
    case spv::OpImageGather:
    case spv::OpImageDrefGather:
    case spv::OpImageWrite:
    case spv::OpImageSparseSampleDrefImplicitLod:
    case spv::OpImageSparseSampleDrefExplicitLod:
    case spv::OpImageSparseGather:
    case spv::OpImageSparseDrefGather:
      return 3;
    default:
      return 0;
  }
}

bool IsIdOperand(spv::Op op, size_t i) {
  switch (op) {
    case spv::OpLine:
    case spv::OpSelectionMerge:
    case spv::OpLoopMerge:
      return false;
    case spv::OpLoad:
    case spv::OpCompositeExtract:
    case spv::OpArrayLength:
    case spv::OpSwitch:
    case spv::OpBranchConditional:
      return i == 0;
    case spv::OpStore:
    case spv::OpCopyMemory:
    case spv::OpCompositeInsert:
    case spv::OpVectorShuffle:
      return i < 2;
    case spv::OpVariable:
      return i != 0;
    case spv::OpExtInst:
    case spv::OpGroupNonUniformBallotBitCount:
      return i != 1;
    default:
      if (op >= spv::OpGroupNonUniformIAdd && op <= spv::OpGroupNonUniformLogicalXor) return i != 1;
      return i == 0 || i != ImageOperandsPosition(op);
  }
}

Words IdOperands(const Instruction& instruction) {
  Words ids;
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    if (IsIdOperand(instruction.op, i)) ids.push_back(instruction[i]);
  }
  return ids;
}

bool IsAccessChain(spv::Op op) {
  return op == spv::OpAccessChain || op == spv::OpInBoundsAccessChain ||
         op == spv::OpPtrAccessChain || op == spv::OpInBoundsPtrAccessChain;
}

bool IsAtomic(spv::Op op) {
  return (op >= spv::OpAtomicLoad && op <= spv::OpAtomicXor) || op == spv::OpAtomicFAddEXT ||
         op == spv::OpAtomicFMinEXT || op == spv::OpAtomicFMaxEXT;
}

bool IsDepthComparison(spv::Op op) {
  switch (op) {
    case spv::OpImageSampleDrefImplicitLod:
    case spv::OpImageSampleDrefExplicitLod:
    case spv::OpImageSampleProjDrefImplicitLod:
    case spv::OpImageSampleProjDrefExplicitLod:
    case spv::OpImageDrefGather:
    case spv::OpImageSparseSampleDrefImplicitLod:
    case spv::OpImageSparseSampleDrefExplicitLod:
    case spv::OpImageSparseDrefGather:
      return true;
    default:
      return false;
  }
}

std::vector<const Function*> ReachableFunctions(const Index& index, Id entry) {
  std::vector<const Function*> reached;
  IdSet seen;
  const auto reach = [&](Id id) {
    const Function* function = index.FindFunction(id);
    if (function != nullptr && seen.insert(id).second) reached.push_back(function);
  };
  reach(entry);
  for (size_t next = 0; next < reached.size();) {
    for (const Block& block : reached[next++]->blocks) {
      for (const Instruction& instruction : block.body) {
        if (instruction.op == spv::OpFunctionCall) reach(instruction[0]);
      }
    }
  }
  return reached;
}

bool IsAboutFirstOperand(spv::Op op) {
  switch (op) {
    case spv::OpName:
    case spv::OpMemberName:
    case spv::OpDecorate:
    case spv::OpDecorateId:
    case spv::OpDecorateString:
    case spv::OpMemberDecorate:
    case spv::OpMemberDecorateString:
      return true;
    default:
      return false;
  }
}

void EraseGlobals(Module& module, const IdSet& ids) {
  std::erase_if(module.globals, [&](const Instruction& global) {
    return ids.contains(IsAboutFirstOperand(global.op) ? global[0] : global.id);
  });
  for (Instruction& global : module.globals) {
    if (global.op != spv::OpEntryPoint) continue;
    Words& operands = global.operands;
    const auto interface = operands.begin() + 2 + StringWords(global.StringAt(2)).size();
    operands.erase(
        std::remove_if(interface, operands.end(), [&](Id id) { return ids.contains(id); }),
        operands.end());
  }
}

}  // namespace shadercache::spirv

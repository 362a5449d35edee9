#include "compiler/spirv/effects.h"

#include "compiler/spirv/uses.h"

namespace shadercache::spirv {
namespace {

// Far more than any real pointer has behind it. A damaged module may hold a cycle.
constexpr int kMaxChainedAccesses = 64;

bool Within(spv::Op op, spv::Op first, spv::Op last) { return op >= first && op <= last; }

bool IsArithmetic(spv::Op op) {
  return Within(op, spv::OpVectorExtractDynamic, spv::OpSampledImage) ||
         Within(op, spv::OpImage, spv::OpImageQuerySamples) ||
         Within(op, spv::OpConvertFToU, spv::OpFwidthCoarse) || op == spv::OpAccessChain ||
         op == spv::OpInBoundsAccessChain || op == spv::OpArrayLength || op == spv::OpCopyLogical ||
         op == spv::OpUndef;
}

bool ReadsConstantMemory(const Index& index, const Instruction& load) {
  Id root = load[0];
  for (int i = 0; i < kMaxChainedAccesses && IsAccessChain(index[root].op); ++i)
    root = index[root][0];
  if (index[root].op != spv::OpVariable || index.Has(root, spv::DecorationVolatile) ||
      (load[1] & spv::MemoryAccessVolatileMask) != 0) {
    return false;
  }
  const uint32_t storage = index[root][0];
  if (storage != spv::StorageClassUniform && storage != spv::StorageClassStorageBuffer) {
    return storage == spv::StorageClassUniformConstant ||
           storage == spv::StorageClassPushConstant || storage == spv::StorageClassInput;
  }
  // The block, or the element of an array of them. Old storage buffers are Uniform too.
  const Id type = index.Pointee(root);
  const Instruction& block =
      index[index[type].op == spv::OpTypeStruct ? type : index.Element(type)];
  if (storage == spv::StorageClassUniform && index.Has(block.id, spv::DecorationBlock)) return true;
  for (uint32_t i = 0; i < block.operands.size(); ++i) {
    const auto is = [&](spv::Decoration kind) {
      return index.Has(root, kind) || index.Has(block.id, kind, i);
    };
    if (!is(spv::DecorationNonWritable) || is(spv::DecorationCoherent) ||
        is(spv::DecorationVolatile))
      return false;
  }
  return true;
}

bool IsOwnMemory(const Index& index, Id pointer) {
  const uint32_t storage = index.TypeOf(pointer)[0];
  return storage == spv::StorageClassFunction || storage == spv::StorageClassPrivate ||
         storage == spv::StorageClassOutput || storage == spv::StorageClassInput;
}

Effect EffectOfExtended(const Index& index, const Instruction& call) {
  const std::string set = index[call[0]].StringAt(0);
  if (set != "GLSL.std.450") return set.starts_with("NonSemantic.") ? Effect::kLocal : Effect::kAny;
  // Modf and Frexp write through a pointer, and the interpolations read through one.
  for (const Id operand : call.From(2)) {
    if (index.TypeOf(operand).op == spv::OpTypePointer)
      return IsOwnMemory(index, operand) ? Effect::kLocal : Effect::kAny;
  }
  return Effect::kNone;
}

}  // namespace

Effect EffectOf(const Index& index, const Instruction& instruction) {
  const spv::Op op = instruction.op;
  if (IsArithmetic(op)) return Effect::kNone;
  if (Within(op, spv::OpImageSampleImplicitLod, spv::OpImageDrefGather)) return Effect::kSamples;
  switch (op) {
    case spv::OpLoad:
      return ReadsConstantMemory(index, instruction) ? Effect::kNone : Effect::kLocal;
    case spv::OpStore:
    case spv::OpCopyMemory:
      return IsOwnMemory(index, instruction[0]) ? Effect::kLocal : Effect::kAny;
    case spv::OpExtInst:
      return EffectOfExtended(index, instruction);
    case spv::OpVariable:
    case spv::OpImageRead:
    case spv::OpLine:
    case spv::OpNoLine:
    case spv::OpPhi:
    case spv::OpSelectionMerge:
    case spv::OpLoopMerge:
    case spv::OpBranch:
    case spv::OpBranchConditional:
    case spv::OpSwitch:
      return Effect::kLocal;
    default:
      return Effect::kAny;
  }
}

}  // namespace shadercache::spirv

#include "compiler/verifier/instrument/confine_accesses.h"

#include <algorithm>
#include <set>

#include "compiler/spirv/layout.h"
#include "compiler/spirv/uses.h"
#include "compiler/verifier/plan/descriptor_paths.h"

namespace shadercache::verifier {
namespace {

using spirv::Emitter;
using spirv::Id;
using spirv::Instruction;

bool StartsWithElement(spv::Op op) {
  return op == spv::OpPtrAccessChain || op == spv::OpInBoundsPtrAccessChain;
}

class Confiner {
 public:
  Confiner(const spirv::Index& index, Harness& harness)
      : index_(index), harness_(harness), builder_(harness.builder()) {}

  void Confine(Instruction& instruction, Emitter& code) {
    if (spirv::IsAccessChain(instruction.op)) {
      WrapIndices(instruction, code);
    } else if (instruction.op == spv::OpVectorExtractDynamic ||
               instruction.op == spv::OpVectorInsertDynamic) {
      Wrap(instruction.operands.back(), index_.Length(index_[instruction[0]].type), code);
    }
    if (instruction.op == spv::OpLoad || instruction.op == spv::OpStore)
      LowerAlignment(instruction);
    if (instruction.op == spv::OpLoad || instruction.op == spv::OpStore ||
        spirv::IsAtomic(instruction.op) ||
        (spirv::IsAccessChain(instruction.op) && !StartsWithElement(instruction.op))) {
      WrapAddress(instruction.operands[0], code);
    } else if (instruction.op == spv::OpCopyMemory) {
      WrapAddress(instruction.operands[0], code);
      WrapAddress(instruction.operands[1], code);
    }
  }

 private:
  bool IsAddress(Id pointer) const {
    return index_.TypeOf(pointer)[0] == spv::StorageClassPhysicalStorageBuffer;
  }

  void Wrap(Id& position, uint64_t length, Emitter& code) {
    if (length == 0 || length > UINT32_MAX) return;
    const bool fixed = index_[position].op == spv::OpConstant;
    if (fixed && index_.Value(position) < length) return;
    const bool non_uniform = index_.Has(position, spv::DecorationNonUniform);
    const bool is_word = index_.TypeOf(position)[0] == 32;
    if (index_[position].type != builder_.Uint()) {
      position =
          code.Value(is_word ? spv::OpBitcast : spv::OpUConvert, builder_.Uint(), {position});
    }
    position = code.WithConstant(spv::OpUMod, position, length);
    if (non_uniform) builder_.Decorate(position, spv::DecorationNonUniform);
  }

  // 0 for an unsized array in a bound buffer, which the device guards.
  uint64_t LengthOf(Id type, Id base) const {
    if (index_[type].op != spv::OpTypeRuntimeArray) return index_.Length(type);
    const std::optional<uint32_t> stride = index_.Decoration(type, spv::DecorationArrayStride);
    if (index_[base].op == spv::OpVariable && index_.Pointee(base) == type) {
      return kUnsizedDescriptors;
    }
    return IsAddress(base) ? kHeapWindowBytes / std::max(stride.value_or(1), 1U) : 0;
  }

  void WrapIndices(Instruction& chain, Emitter& code) {
    Id type = index_.Pointee(chain[0]);
    for (size_t i = StartsWithElement(chain.op) ? 2 : 1; i < chain.operands.size(); ++i) {
      const uint64_t member = index_.Value(chain[i]).value_or(0);
      if (index_[type].op != spv::OpTypeStruct)
        Wrap(chain.operands[i], LengthOf(type, chain[0]), code);
      type = index_.Element(type, member);
    }
  }

  // The size of the largest scalar in `type`.
  uint32_t AlignmentOf(Id type) const {
    const Instruction& definition = index_[type];
    if (definition.op == spv::OpTypeStruct) {
      uint32_t alignment = 1;
      for (const Id member : definition.operands)
        alignment = std::max(alignment, AlignmentOf(member));
      return alignment;
    }
    const bool scalar = definition.op == spv::OpTypeInt || definition.op == spv::OpTypeFloat ||
                        definition.op == spv::OpTypePointer;
    return scalar ? SizeOf(index_, {type}) : AlignmentOf(index_.Element(type));
  }

  // A made-up address keeps no promise beyond its scalars' alignment, and a broken one faults.
  void LowerAlignment(Instruction& access) const {
    const size_t mask = access.op == spv::OpLoad ? 1 : 2;
    if (IsAddress(access[0]) && (access[mask] & spv::MemoryAccessAlignedMask) != 0) {
      access.operands[mask + 1] = AlignmentOf(index_.Pointee(access[0]));
    }
  }

  void WrapAddress(Id& pointer, Emitter& code) {
    const spv::Op source = index_[pointer].op;
    // A plain chain starts from a wrapped address, and its indices are wrapped.
    if (!IsAddress(pointer) || (spirv::IsAccessChain(source) && !StartsWithElement(source))) return;
    if (builder_.module().version < spirv::Version(1, 5)) {
      builder_.RequireExtension("SPV_KHR_physical_storage_buffer");
    }
    const Id uint = builder_.Uint();
    const Id pair = builder_.Vector(uint, 2);
    const Id base = harness_.HeapAddress(code, 0);
    const Id given =
        code.Value(spv::OpCompositeExtract, uint, {code.Value(spv::OpBitcast, pair, {pointer}), 0});
    const Id offset =
        code.WithConstant(spv::OpBitwiseAnd, code.Value(spv::OpISub, uint, {given, base}),
                          kHeapWindowBytes - AlignmentOf(index_.Pointee(pointer)));
    const Id low = code.Value(spv::OpIAdd, uint, {base, offset});
    const Id carry = code.Value(spv::OpSelect, uint,
                                {code.Value(spv::OpULessThan, builder_.Bool(), {low, base}),
                                 builder_.UintConstant(1), builder_.UintConstant(0)});
    const Id high = code.Value(spv::OpIAdd, uint, {harness_.HeapAddress(code, 1), carry});
    pointer = code.Value(spv::OpBitcast, index_[pointer].type,
                         {code.Value(spv::OpCompositeConstruct, pair, {low, high})});
  }

  const spirv::Index& index_;
  Harness& harness_;
  spirv::Builder& builder_;
};

// Made-up inputs break a shader's promise that an index is uniform, and drivers crash on that.
void AllowDivergentDescriptors(const spirv::Index& index, spirv::Builder& builder) {
  std::set<Id> undecorated;
  for (const Id id : FindDescriptorPaths(index)) {
    if (!index.Has(id, spv::DecorationNonUniform)) undecorated.insert(id);
  }
  if (undecorated.empty()) return;
  for (const Id id : undecorated) builder.Decorate(id, spv::DecorationNonUniform);
  builder.RequireExtension("SPV_EXT_descriptor_indexing");
  for (const spv::Capability capability :
       {spv::CapabilityShaderNonUniform, spv::CapabilitySampledImageArrayNonUniformIndexing,
        spv::CapabilityStorageImageArrayNonUniformIndexing,
        spv::CapabilityUniformBufferArrayNonUniformIndexing,
        spv::CapabilityStorageBufferArrayNonUniformIndexing}) {
    builder.Require(capability);
  }
}

}  // namespace

void ConfineAccesses(const spirv::Index& index, Harness& harness) {
  if (harness.plan().non_uniform_indexing) AllowDivergentDescriptors(index, harness.builder());
  Confiner confiner(index, harness);
  RewriteInstructions(harness.builder(), [&](Instruction& instruction, Emitter& code) {
    confiner.Confine(instruction, code);
    return false;
  });
}

}  // namespace shadercache::verifier

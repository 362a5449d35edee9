#include "compiler/verifier/plan/data_flow.h"

#include <numeric>

#include "compiler/spirv/uses.h"
#include "compiler/verifier/plan/fields.h"

namespace shadercache::verifier {
namespace {

using spirv::Id;
using spirv::Instruction;

// Instructions that hand floats on without computing new ones.
bool OnlyMoves(spv::Op op) {
  switch (op) {
    case spv::OpVariable:
    case spv::OpUndef:
    case spv::OpLoad:
    case spv::OpPhi:
    case spv::OpSelect:
    case spv::OpFunctionCall:
    case spv::OpBitcast:
    case spv::OpFNegate:
    case spv::OpImageFetch:
    case spv::OpImageRead:
    case spv::OpCopyLogical:
      return true;
    default:
      return op >= spv::OpVectorExtractDynamic && op <= spv::OpTranspose;
  }
}

// Of the first float in a type, and 0 if it has none. Sparse reads and modf give structures.
uint32_t FloatWidth(const spirv::Index& index, Id type) {
  const Instruction& definition = index[type];
  if (definition.op == spv::OpTypeMatrix) return FloatWidth(index, definition[0]);
  for (size_t i = 0; definition.op == spv::OpTypeStruct && i < definition.operands.size(); ++i) {
    if (const uint32_t width = FloatWidth(index, definition[i])) return width;
  }
  const Instruction& component = ComponentOf(index, type);
  return component.op == spv::OpTypeFloat ? component[0] : 0;
}

bool HoldsFloats(const spirv::Index& index, Id type) { return FloatWidth(index, type) != 0; }

// Vulkan holds only some instructions to SignedZeroInfNanPreserve. Of those, a sum of products is
// left out here, since the order of its terms is open.
bool KeepsZeroSign(spv::Op op) {
  if (op == spv::OpImageFetch || op == spv::OpImageRead) return false;
  return OnlyMoves(op) || IsCorrectlyRounded(op) || op == spv::OpFDiv;
}

}  // namespace

bool IsCorrectlyRounded(spv::Op op) {
  return op == spv::OpFAdd || op == spv::OpFSub || op == spv::OpFMul ||
         op == spv::OpVectorTimesScalar || op == spv::OpMatrixTimesScalar ||
         op == spv::OpOuterProduct;
}

bool IsExact(const spirv::Index& index, const Instruction& instruction) {
  return IsCorrectlyRounded(instruction.op) &&
         index.Has(instruction.id, spv::DecorationNoContraction);
}

DataFlow::DataFlow(const spirv::Index& index)
    : index_(index), parent_(index.module().bound), usage_(index.module().bound) {
  std::iota(parent_.begin(), parent_.end(), 0);
  const std::vector<Id> retyped = JoinSharedBuffers();
  ForEachInBlocks(index.module(), [&](const Instruction& each) { JoinAliases(each); });
  for (Id id = 0; id < parent_.size(); ++id) parent_[id] = Root(id);
  do {
    changed_ = false;
    for (const spirv::Function& function : index.module().functions) {
      for (const spirv::Block& block : function.blocks) {
        for (const Instruction& instruction : block.body) {
          NoteImageUse(instruction);
          Propagate(function, instruction);
        }
      }
    }
  } while (changed_);
  for (const Id buffer : retyped) Flow({.float_bits = Of(buffer).precision.rounded}, buffer);
}

std::vector<Id> DataFlow::JoinSharedBuffers() {
  std::vector<Id> shared;
  const std::vector<spirv::Resource> resources = FindResources(index_);
  for (size_t i = 1; i < resources.size(); ++i) {
    const spirv::Resource& a = resources[i - 1];
    const spirv::Resource& b = resources[i];
    if (a.set == b.set && a.binding == b.binding && a.kind == b.kind &&
        a.kind == v1::DESCRIPTOR_KIND_STORAGE_BUFFER) {
      Join(a.variable, b.variable);
      shared.push_back(a.variable);
    }
  }
  return shared;
}

Id DataFlow::Root(Id id) const {
  // `IdOperands` may pass a literal off as an id.
  if (id >= parent_.size()) return kHeap;
  while (parent_[id] != id) id = parent_[id];
  return id;
}

void DataFlow::Join(Id a, Id b) { parent_[Root(a)] = Root(b); }

bool DataFlow::IsHandle(Id value) const {
  const spv::Op type = index_.TypeOf(value).op;
  return type == spv::OpTypePointer || type == spv::OpTypeImage || type == spv::OpTypeSampler ||
         type == spv::OpTypeSampledImage;
}

void DataFlow::JoinAliases(const Instruction& instruction) {
  if (instruction.op == spv::OpFunctionCall) {
    const std::vector<Instruction>& header = index_.FindFunction(instruction[0])->header;
    for (size_t i = 1; i < header.size(); ++i) {
      if (IsHandle(header[i].id)) Join(header[i].id, instruction[i]);
    }
  }
  if (!IsHandle(instruction.id)) return;
  const Instruction& type = index_[instruction.type];
  if (type.op == spv::OpTypePointer && type[0] == spv::StorageClassPhysicalStorageBuffer) {
    Join(instruction.id, kHeap);
    return;
  }
  for (const Id operand : IdOperands(instruction)) {
    // One sampler serves many images, which must not all become one.
    if (IsHandle(operand) && (instruction.op != spv::OpSampledImage || operand == instruction[0])) {
      Join(instruction.id, operand);
    }
  }
}

void DataFlow::NoteImageUse(const Instruction& instruction) {
  const auto note = [&](Id handle, bool Usage::* use) {
    changed_ = !std::exchange(usage_[Root(handle)].*use, true) || changed_;
  };
  if (spirv::IsDepthComparison(instruction.op)) note(instruction[0], &Usage::compared);
  if (instruction.op == spv::OpImageTexelPointer) note(instruction[0], &Usage::atomic);
  if (instruction.op != spv::OpSampledImage) return;
  if (index_[index_.TypeOf(instruction[0])[0]].op == spv::OpTypeInt) {
    note(instruction[1], &Usage::unfiltered);
  }
  if (Of(instruction[0]).compared) note(instruction[1], &Usage::compared);
}

void DataFlow::Flow(Precision from, Id to) {
  Precision& precision = usage_[Root(to)].precision;
  const Precision before = precision;
  precision.rounded |= from.rounded;
  precision.half |= from.half;
  precision.single |= from.single;
  precision.float_bits |= from.float_bits;
  precision.loses_zero_sign |= from.loses_zero_sign;
  changed_ = changed_ || precision != before;
}

void DataFlow::Propagate(const spirv::Function& function, const Instruction& instruction) {
  const auto flow = [&](Id from, Id to) { Flow(Of(from).precision, to); };
  switch (instruction.op) {
    case spv::OpStore:
    case spv::OpCopyMemory:
      return flow(instruction[1], instruction[0]);
    case spv::OpImageWrite:
      return flow(instruction[2], instruction[0]);
    case spv::OpReturnValue:
      return flow(instruction[0], function.id());
    case spv::OpFunctionCall: {
      const std::vector<Instruction>& header = index_.FindFunction(instruction[0])->header;
      for (size_t i = 1; i < header.size(); ++i) flow(instruction[i], header[i].id);
      return flow(instruction[0], instruction.id);
    }
    default:
      break;
  }
  const uint32_t width = FloatWidth(index_, instruction.type);
  const bool computes_floats =
      width != 0 && !OnlyMoves(instruction.op) && !IsExact(index_, instruction);
  if (width != 0 && !KeepsZeroSign(instruction.op)) Flow({.loses_zero_sign = true}, instruction.id);
  if (computes_floats) {
    // Vulkan asks no more of a double's quotient, root or other function than of a float's.
    const bool is_sum_of_products =
        instruction.op >= spv::OpVectorTimesMatrix && instruction.op <= spv::OpDot;
    const bool is_full_double =
        width == 64 && (IsCorrectlyRounded(instruction.op) || is_sum_of_products ||
                        instruction.op == spv::OpFConvert);
    Flow({.rounded = true, .half = width == 16, .single = width != 16 && !is_full_double},
         instruction.id);
  }
  for (const Id operand : IdOperands(instruction)) {
    if (instruction.id != 0 && !IsHandle(instruction.id)) flow(operand, instruction.id);
    if (spirv::IsAtomic(instruction.op)) flow(operand, instruction[0]);
    // Float atomics and modf write through their pointers.
    if (computes_floats && index_.TypeOf(operand).op == spv::OpTypePointer) {
      Flow(Of(instruction.id).precision, operand);
    }
  }
  if (instruction.op == spv::OpBitcast && Of(instruction[0]).precision.rounded &&
      HoldsFloats(index_, index_[instruction[0]].type)) {
    Flow({.float_bits = true}, instruction.id);
  }
}

}  // namespace shadercache::verifier

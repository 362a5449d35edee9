// The instructions that call on the device: for images, atomics, groups, rays and the pipeline.

#include <algorithm>
#include <bit>

#include "compiler/prover/evaluate/values.h"
#include "compiler/prover/terms/aggregates.h"
#include "compiler/spirv/uses.h"

namespace shadercache::prover {

struct Values::Call {
  /// All that tells it from another with the same opcode and operands.
  Catalogue::Key detail;
  Terms operands;
  std::vector<Id> ids;
  /// Whether its image operands make it coherent, or volatile.
  Marks marks = 0;
  /// It has a bias, and so takes a level of detail from derivatives.
  bool has_bias = false;

  void Add(Term operand, Id id) {
    operands.push_back(operand);
    ids.push_back(id);
  }
};

namespace {

bool IsConstant(Term term) {
  return term->is(Kind::kConstant) ||
         (term->is(Kind::kTuple) && std::ranges::all_of(term->args, IsConstant));
}

}  // namespace

// A constant offset means the same however it is spelled, and a zero one the same as none.
void Values::ReadImageOperands(const Instruction& instruction, size_t position, Call& call) {
  constexpr uint32_t kOffsets =
      uint32_t{spv::ImageOperandsConstOffsetMask} | spv::ImageOperandsOffsetMask;
  uint32_t mask = instruction[position];
  const size_t offset = position + 1 +
                        std::popcount(mask & (spv::ImageOperandsConstOffsetMask - 1)) +
                        ((mask & spv::ImageOperandsGradMask) != 0 ? 1 : 0);
  for (size_t i = position + 1; i < instruction.operands.size(); ++i) {
    const Term operand = Operand(instruction[i]);
    if (i == offset && std::has_single_bit(mask & kOffsets) && IsConstant(operand)) {
      mask &= ~kOffsets;
      if (operand == Zero(graph_, operand->type)) continue;
      mask |= spv::ImageOperandsConstOffsetMask;
    }
    call.Add(operand, instruction[i]);
  }
  call.detail.push_back(mask);
  call.has_bias = (mask & spv::ImageOperandsBiasMask) != 0;
  if ((mask & spv::ImageOperandsNonPrivateTexelMask) != 0) call.marks |= kCoherent;
  if ((mask & spv::ImageOperandsVolatileTexelMask) != 0) call.marks |= kVolatile;
}

Values::Call Values::ReadCall(const Instruction& instruction, const Opcode& opcode) {
  Call call;
  const size_t image_operands = spirv::ImageOperandsPosition(instruction.op);
  const size_t end = image_operands != 0          ? image_operands
                     : opcode.memory_operands > 0 ? opcode.memory_operands
                                                  : SIZE_MAX;
  for (size_t i = 0; i < std::min(end, instruction.operands.size()); ++i) {
    if (std::cmp_equal(i, opcode.literal)) {
      call.detail.push_back(instruction[i]);
    } else {
      call.Add(Operand(instruction[i]), instruction[i]);
    }
  }
  if (image_operands != 0) ReadImageOperands(instruction, image_operands, call);
  if (opcode.memory_operands > 0) {
    std::span<const uint32_t> words = instruction.From(end);
    const Access access = ReadAccess(words);
    call.detail.insert(call.detail.end(), {access.mask, access.alignment});
    for (const Term scope : access.scopes) call.Add(scope, 0);
  }
  // Signedness is in the types alone. A pointer's storage class may be wrong before legalizing.
  const auto describe = [&](Id type) {
    const Instruction& declared = program_[type];
    return type == 0 ? 0
                     : program_.Describe(declared.op == spv::OpTypePointer ? declared[1] : type);
  };
  call.detail.push_back(describe(instruction.type));
  for (const Id id : call.ids) call.detail.push_back(describe(program_[id].type));
  return call;
}

void Values::ExecuteCall(const Instruction& instruction, const Opcode& opcode) {
  Call call = ReadCall(instruction, opcode);
  Operation operation = Describe(instruction, instruction.op);
  call.detail.push_back(operation.detail);
  operation.detail = graph_.catalogue.Sign(call.detail);
  Terms& operands = call.operands;

  // What a pointer to a cell, such as that of a ray query, stands for is the cell's value.
  std::vector<Pointer> locals;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (Memory::IsLocal(operands[i])) {
      locals.push_back({operands[i], call.ids[i]});
      operands[i] = context_.Here(memory_.Load(locals.back()));
    } else {
      memory_.NoteUse(operands[i], call.ids[i]);
      if (operands[i]->type->form == Type::kPointer) memory_.NoteAddress(operands[i]);
      // A format or a sampler that suits one kind of access need not suit another.
      if (operands[i]->type->form == Type::kHandle)
        context_.hazards.Note(Risk::kDescriptor, instruction.op, operands[i]);
    }
  }

  const Type* const type =
      instruction.type == 0 ? graph_.catalogue.token() : program_.Shape(instruction.type);
  Semantics semantics = call.has_bias ? Semantics::kDerivative : opcode.semantics;
  if (instruction.op == spv::OpEmitMeshTasksEXT) semantics = Semantics::kBarrier;
  if (semantics == Semantics::kImageRead) call.marks |= program_.image_marks();
  if (call.marks != 0 && instruction.id != 0) {
    // Only a volatile read must happen even if its value is never used.
    if (call.marks == kCoherent && !context_.IsCandidates(context_.Propose(operation, operands)))
      return Set(instruction.id, context_.SkipRead(type));
    semantics = Semantics::kEffect;
  }
  if (semantics == Semantics::kLookup || semantics == Semantics::kImageRead)
    context_.hazards.Note(Risk::kOperands, operation.detail, operands);
  if (semantics == Semantics::kImageRead || semantics == Semantics::kGroup)
    operands.push_back(context_.effects());
  switch (semantics) {
    case Semantics::kDerivative:
      return Set(instruction.id, context_.Derivative(operation, type, operands));
    case Semantics::kGroup: {
      const Term result = context_.Convergent(operation, type, operands);
      context_.hazards.Note(Risk::kOperands, 0, result);
      return Set(instruction.id, result);
    }
    case Semantics::kBarrier:
      operands.push_back(context_.Convergent({}, graph_.catalogue.token(), {}));
      break;
    case Semantics::kEffect:
    case Semantics::kEnd:
      break;
    default:
      return Set(instruction.id,
                 graph_.Make(Kind::kOperation, type, operation.payload(), operands));
  }
  const Term effect = context_.Perform(operation, operands);
  if (instruction.id != 0) Set(instruction.id, graph_.Make(Kind::kResult, type, 0, {effect}));
  for (size_t i = 0; i < locals.size(); ++i) {
    const Type* const pointee = program_.Shape(program_.index().Pointee(locals[i].id));
    memory_.Store(locals[i], graph_.Make(Kind::kResult, pointee, i + 1, {effect}));
  }
}

}  // namespace shadercache::prover

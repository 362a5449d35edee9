// Results, constants, and the instructions that move values without computing any.

#include "compiler/prover/evaluate/values.h"

#include <algorithm>

#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/decisions.h"
#include "compiler/spirv/uses.h"

namespace shadercache::prover {

Values::Values(Context& context)
    : context_(context),
      graph_(context.graph),
      program_(context.program),
      memory_(context),
      slots_(context.program.module().bound) {
  graph_.budget.Spend(slots_.size() / 16);
}

Term Values::Get(Id id) {
  const Slot& slot = slots_.at(id);
  if (slot.cell != 0) return context_.state.Read(slot.cell);
  if (slot.value == nullptr) {
    const Budget::Level level(graph_.budget);
    Set(id, EvaluateGlobal(program_[id]));
  }
  return slot.value;
}

Term Values::Operand(Id id) {
  const Term value = Get(id);
  const Term narrowed = context_.Here(value);
  has_narrowed_ |= narrowed != value;
  return uses_full_precision_ ? context_.Unrelaxed(narrowed, program_[id].type) : narrowed;
}

void Values::Set(Id id, Term value) {
  Slot& slot = slots_.at(id);
  slot.value = value;
  if (slot.cell != 0) context_.state.Write(slot.cell, value);
}

void Values::Move(Id id, Term value) {
  const Marks marks = program_.MarksOf(id);
  if ((marks & kOtherDecoration) != 0) {
    // The number of a cell means nothing to the other module.
    const Term subject = value->is(Kind::kCell) ? graph_.Bool(true) : context_.Here(value);
    context_.hazards.Note(Risk::kDecoration, program_.DescribeDecorations(id, kOtherDecoration),
                          subject);
  }
  Set(id, (marks & kRelaxed) != 0 ? context_.Relaxed(value, program_[id].type) : value);
}

Terms Values::Operands(std::span<const Id> ids) {
  Terms operands;
  for (const Id id : ids) operands.push_back(Operand(id));
  return operands;
}

Term Values::EvaluateGlobal(const Instruction& global) {
  if (global.op == spv::OpVariable && global[0] != spv::StorageClassFunction)
    return memory_.DeclareGlobal(global, global.operands.size() > 1 ? Get(global[1]) : nullptr);
  if (global.op == spv::OpUndef) return graph_.Undefined(program_.Shape(global.type));
  if (Lookup(global.op).semantics != Semantics::kDeclaration)
    throw Stop{Outcome::kUnsupported, "a value is used before it is computed"};
  // Some instructions name a type or a string.
  const Type* const type =
      global.type == 0 ? graph_.catalogue.token() : program_.Shape(global.type);
  const bool is_specialized = (program_.MarksOf(global.id) & kOtherDecoration) != 0 &&
                              program_.index().Has(global.id, spv::DecorationSpecId);
  if (global.type == 0 || is_specialized)
    return graph_.Make(Kind::kSymbol, type, program_.Describe(global.id));
  return EvaluateConstant(global, type);
}

Term Values::EvaluateConstant(const Instruction& constant, const Type* type) {
  switch (constant.op) {
    case spv::OpConstantTrue:
    case spv::OpSpecConstantTrue:
      return graph_.Bool(true);
    case spv::OpConstantFalse:
    case spv::OpSpecConstantFalse:
    case spv::OpConstantNull:
      return Zero(graph_, type);
    case spv::OpConstant:
    case spv::OpSpecConstant:
      return graph_.Constant(type, uint64_t{constant[1]} << 32 | constant[0]);
    case spv::OpSpecConstantOp:
      break;
    default:
      return Construct(constant, type);
  }
  // It is computed before the shader runs, so it holds under any guard and risks nothing.
  const std::span<const uint32_t> operands = constant.From(1);
  const Instruction computed{static_cast<spv::Op>(constant[0]),
                             constant.type,
                             constant.id,
                             {operands.begin(), operands.end()}};
  const bool is_understood = Lookup(computed.op).semantics == Semantics::kComponentwise ||
                             computed.op == spv::OpSelect || computed.op == spv::OpVectorShuffle ||
                             computed.op == spv::OpCompositeExtract ||
                             computed.op == spv::OpCompositeInsert;
  return is_understood ? EvaluateUnder(graph_.Bool(true), computed)
                       : graph_.Make(Kind::kSymbol, type, program_.Describe(constant.id));
}

// Only for the value, of an instruction with no effects. `guard` must hold wherever it is used.
Term Values::EvaluateUnder(Term guard, const Instruction& instruction) {
  const Term actual = context_.state.Pretend(guard);
  const size_t hazards = context_.hazards.size();
  Dispatch(instruction);
  context_.hazards.Forget(hazards);
  context_.state.Pretend(actual);
  return slots_[instruction.id].value;
}

bool Values::IsRepeatable(const Instruction& instruction) const {
  switch (Lookup(instruction.op).semantics) {
    case Semantics::kComponentwise:
    case Semantics::kArithmetic:
    case Semantics::kPure:
    case Semantics::kDerivative:
      return true;
    default:
      if (instruction.op == spv::OpLoad)
        return instruction[1] == 0 && (program_.all_marks() & (kCoherent | kVolatile)) == 0;
      return instruction.op == spv::OpBitcast || instruction.op == spv::OpSelect ||
             (instruction.op == spv::OpExtInst &&
              program_[instruction[0]].StringAt(0) == "GLSL.std.450" &&
              GlslSemantics(instruction[1]) != Semantics::kSpecial);
  }
}

// The reference's result is computed again in the other ways that it may be, until one is the
// candidate's.
void Values::Execute(const Instruction& instruction) {
  constexpr int kMaxGuardsTried = 4;
  has_narrowed_ = false;
  Dispatch(instruction);
  const Term own = slots_[instruction.id].value;
  // A derivative's guard is part of its meaning, and `Context::Derivative` sees to that.
  const bool has_narrowed =
      has_narrowed_ && Lookup(instruction.op).semantics != Semantics::kDerivative;
  const bool is_relaxed = (program_.MarksOf(instruction.id) & kRelaxed) != 0;
  if ((!has_narrowed && !is_relaxed) || own == nullptr || context_.IsCandidates(own) ||
      !IsRepeatable(instruction))
    return;
  Term guard = context_.state.guard();
  if (is_relaxed) {
    uses_full_precision_ = true;
    const Term exact = EvaluateUnder(guard, instruction);
    uses_full_precision_ = false;
    if (context_.IsCandidates(exact)) return;
  }
  // Within a branch an operand may be known to be one arm of a choice. The candidate may use the
  // result from outside the branch, where it is not.
  for (int tried = 1; has_narrowed && guard != graph_.Bool(true); ++tried) {
    guard = tried == kMaxGuardsTried ? graph_.Bool(true) : Factorize(graph_, guard).outer;
    if (context_.IsCandidates(EvaluateUnder(guard, instruction))) return;
  }
  Set(instruction.id, own);
}

void Values::DeclareLocal(const Instruction& variable, Cell cell, bool is_fresh) {
  const Term initializer = variable.operands.size() > 1 ? Get(variable[1]) : nullptr;
  Move(variable.id, memory_.DeclareLocal(variable, cell, initializer, is_fresh));
}

void Values::Emit(spv::Op op, Terms operands) {
  for (const auto& [variable, type] : context_.subject.outputs) {
    if (variable == 0) {
      operands.push_back(context_.Unwritten(type));
    } else if (const Term pointer = Get(variable); pointer->is(Kind::kCell)) {
      operands.push_back(context_.Here(context_.state.Read(pointer->payload)));
      context_.state.Write(pointer->payload, context_.Unwritten(type));
    }
  }
  context_.Perform({op}, operands);
}

Access Values::ReadAccess(std::span<const uint32_t>& words) {
  Access access;
  const auto take = [&] {
    if (words.empty()) throw Stop{Outcome::kUnsupported, "a memory operand is missing"};
    return std::exchange(words, words.subspan(1)).front();
  };
  if (words.empty()) return access;
  access.mask = take();
  if (access.mask >= spv::MemoryAccessNonPrivatePointerMask * 2)
    throw Stop{Outcome::kUnsupported, "the prover does not know a memory operand"};
  if ((access.mask & spv::MemoryAccessAlignedMask) != 0) access.alignment = take();
  for (const uint32_t bit :
       {spv::MemoryAccessMakePointerAvailableMask, spv::MemoryAccessMakePointerVisibleMask}) {
    if ((access.mask & bit) != 0) access.scopes.push_back(Operand(take()));
  }
  return access;
}

Term Values::Construct(const Instruction& instruction, const Type* type) {
  Terms parts;
  for (const Id id : instruction.operands) {
    const Term part = Get(id);
    // A vector may be made of shorter ones.
    const bool is_run = program_[instruction.type].op == spv::OpTypeVector && part->type->is_split;
    if (!is_run) parts.push_back(part);
    for (uint32_t i = 0; is_run && i < part->type->length; ++i)
      parts.push_back(Element(graph_, part, i));
  }
  if (parts.size() == type->length) return Tuple(graph_, type, parts);
  if (parts.size() == 1 && type->is_split)
    return Tuple(graph_, type, Terms(type->length, parts[0]));
  // A cooperative matrix, or an array whose length is not known.
  return Apply(graph_, {spv::OpCompositeConstruct}, type, parts);
}

Term Values::Shuffle(const Instruction& shuffle, const Type* type) {
  const Term first = Get(shuffle[0]);
  const Term second = Get(shuffle[1]);
  return Generate(graph_, type, [&](uint32_t i) {
    const uint32_t component = shuffle[2 + i];
    if (component == UINT32_MAX) return graph_.Undefined(type->Element(0));
    return component < first->type->length
               ? Element(graph_, first, component)
               : Element(graph_, second, component - first->type->length);
  });
}

Term Values::Select(Term test, Term then, Term otherwise) {
  if (test->type->is_split || (test->is_tainted && then->type->is_split)) {
    return Generate(graph_, then->type, [&](uint32_t i) {
      const Term part_test = test->type->is_split ? Element(graph_, test, i) : test;
      const Term part = Element(graph_, then, i);
      return Select(part_test, part, Element(graph_, otherwise, i));
    });
  }
  const Term here = context_.state.guard();
  const Term holds = And(graph_, here, test);
  if (holds == here) return then;
  if (holds == graph_.Bool(false)) return otherwise;
  // Two undefined conditions are one term, but need not agree.
  if (test->is_tainted && then != otherwise) {
    for (const Term condition : Support(graph_, test)) {
      const auto has_it = [&](Term arm) {
        return std::ranges::binary_search(Support(graph_, arm), condition, Older);
      };
      if (!condition->is_tainted || (!has_it(then) && !has_it(otherwise))) continue;
      const Term select =
          graph_.Make(Kind::kOperation, then->type, spv::OpSelect, {test, then, otherwise});
      if (context_.IsCandidates(select)) return select;
    }
  }
  return Join(graph_, {{holds, then}, {And(graph_, here, Not(graph_, test)), otherwise}});
}

Term Values::EvaluateMove(const Instruction& instruction) {
  const auto path = [&](size_t first) {
    Terms indices;
    for (const uint32_t index : instruction.From(first)) indices.push_back(graph_.Index(index));
    return indices;
  };
  switch (static_cast<uint32_t>(instruction.op)) {
    case spv::OpUndef:
      return graph_.Undefined(program_.Shape(instruction.type));
    case spv::OpCopyObject:
    case spv::OpCopyLogical:
      return Get(instruction[0]);
    case spv::OpCompositeConstruct:
    case newer::OpCompositeConstructReplicate:
      return Construct(instruction, program_.Shape(instruction.type));
    case spv::OpCompositeExtract: {
      Term value = Get(instruction[0]);
      for (const uint32_t index : instruction.From(1)) value = Element(graph_, value, index);
      return value;
    }
    case spv::OpCompositeInsert: {
      const Term value = Get(instruction[0]);
      const Term aggregate = Get(instruction[1]);
      return Update(graph_, aggregate, path(2), value);
    }
    case spv::OpVectorShuffle:
      return Shuffle(instruction, program_.Shape(instruction.type));
    case spv::OpVectorExtractDynamic:
    case spv::OpVectorInsertDynamic: {
      const Terms operands = Operands(instruction.operands);
      const Term index = AsIndex(graph_, operands.back());
      memory_.NoteIndex(operands[0]->type, index);
      return operands.size() == 2 ? Element(graph_, operands[0], index)
                                  : Update(graph_, operands[0], {&index, 1}, operands[1]);
    }
    case spv::OpSelect: {
      const Term test = Operand(instruction[0]);
      const Term then = Get(instruction[1]);
      return Select(test, then, Get(instruction[2]));
    }
    case spv::OpAccessChain:
    case spv::OpInBoundsAccessChain:
    case spv::OpPtrAccessChain:
    case spv::OpInBoundsPtrAccessChain: {
      const Terms operands = Operands(instruction.operands);
      return memory_.Chain(instruction, operands[0], TermSpan(operands).subspan(1));
    }
    case spv::OpLoad: {
      std::span<const uint32_t> words = instruction.From(1);
      const Pointer pointer = {Operand(instruction[0]), instruction[0]};
      return memory_.Load(pointer, ReadAccess(words));
    }
    default:
      return nullptr;
  }
}

}  // namespace shadercache::prover

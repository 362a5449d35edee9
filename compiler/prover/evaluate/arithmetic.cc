// The instructions that compute values, and the choice of what evaluates an instruction.

#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/prover/evaluate/values.h"
#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/precision.h"

namespace shadercache::prover {

namespace {

// The low bits of its result come from those of its operands alone, so cutting the operands short
// is the same as cutting the result.
bool KeepsLowBitsApart(uint32_t code) {
  return code == spv::OpIAdd || code == spv::OpISub || code == spv::OpIMul ||
         code == spv::OpSNegate || (code >= spv::OpBitwiseOr && code <= spv::OpNot);
}

}  // namespace

Operation Values::Describe(const Instruction& instruction, uint32_t code) {
  const Marks marks = program_.MarksOf(instruction.id);
  Marks wanted = kOtherDecoration;
  if ((marks & kNoContraction) != 0) {
    const Type* type = program_.Shape(instruction.type);
    while (type->form == Type::kSequence) type = type->Element(0);
    // Integer arithmetic is exact with or without it.
    if (type->form != Type::kInteger) wanted |= kNoContraction;
  }
  Precision precision = Precision::kFull;
  if ((marks & kRelaxed) != 0 && !uses_full_precision_) {
    // A comparison is relaxed in its operands. The detail tells what else has no numbers.
    precision = program_.RelaxedPrecisionOf(instruction.type);
    if (precision == Precision::kFull)
      precision = program_.RelaxedPrecisionOf(program_[instruction.operands.back()].type);
    if (precision == Precision::kFull && program_.Shape(instruction.type)->form == Type::kStruct)
      wanted |= kRelaxed;
  }
  return {code, precision,
          (marks & wanted) == 0 ? 0 : program_.DescribeDecorations(instruction.id, wanted)};
}

Term Values::ApplyToScalars(Operation operation, const Type* type, TermSpan operands) {
  const uint32_t code = operation.code;
  const bool is_signed = code == spv::OpSDiv || code == spv::OpSRem || code == spv::OpSMod;
  if (is_signed || code == spv::OpUDiv || code == spv::OpUMod) {
    const Term divisor = operands[1];
    const bool is_safe = divisor->is(Kind::kConstant) && divisor->payload != 0 &&
                         (!is_signed || divisor->payload != divisor->type->mask());
    if (!is_safe) context_.hazards.Note(Risk::kDivisor, 0, operands.subspan(is_signed ? 0 : 1));
  }
  if (operation.is_relaxed() && operation.detail == 0 && type->form == Type::kInteger &&
      KeepsLowBitsApart(code)) {
    Terms whole;
    for (const Term operand : operands)
      whole.push_back(WithoutRelaxing(graph_, operand, operation.precision));
    const Term exact = ApplyToScalars({code}, type, whole);
    const Term relaxed = Relax(graph_, exact, operation.precision);
    return context_.IsCandidates(relaxed) ? relaxed : exact;
  }
  const Term result = Apply(graph_, operation, type, operands);
  // Only a cooperative matrix is not split here, and all its invocations must work on it together.
  if (type->is_aggregate())
    context_.hazards.Note(Risk::kOperands, 0, context_.Convergent(operation, type, operands));
  // NoSignedWrap and its like make an overflow undefined behaviour.
  if (operation.detail != 0 && type->form == Type::kInteger)
    context_.hazards.Note(Risk::kDecoration, 0, result);
  if (!result->is_unstable || context_.IsCandidates(result)) return result;
  graph_.is_lenient = true;
  const Term settled = Apply(graph_, {code, Precision::kFull, operation.detail}, type, operands);
  graph_.is_lenient = false;
  return context_.IsCandidates(settled) || settled->is(Kind::kConstant) ? settled : result;
}

Term Values::Componentwise(Operation operation, const Type* type, TermSpan operands) {
  if (!type->is_split) return ApplyToScalars(operation, type, operands);
  Terms scalars(operands.size());
  return Generate(graph_, type, [&](uint32_t component) {
    for (size_t i = 0; i < operands.size(); ++i) {
      const Term operand = operands[i];
      scalars[i] = operand->type->is_split ? Element(graph_, operand, component) : operand;
    }
    return ApplyToScalars(operation, type->Element(0), scalars);
  });
}

void Values::Dispatch(const Instruction& instruction) {
  const Opcode& opcode = Lookup(instruction.op);
  switch (opcode.semantics) {
    case Semantics::kIgnored:
      return;
    case Semantics::kUnknown:
    case Semantics::kDeclaration:
      throw Stop{Outcome::kUnsupported, "the prover does not know " + OpcodeName(instruction.op)};
    case Semantics::kSpecial:
      return ExecuteSpecial(instruction);
    case Semantics::kComponentwise:
    case Semantics::kArithmetic:
      break;
    default:
      return ExecuteCall(instruction, opcode);
  }
  const Operation operation = Describe(
      instruction, instruction.op == spv::OpVectorTimesScalar ? spv::OpFMul : instruction.op);
  const Type* const type = program_.Shape(instruction.type);
  const Terms operands = Operands(instruction.operands);
  Set(instruction.id, opcode.semantics == Semantics::kComponentwise
                          ? Componentwise(operation, type, operands)
                          : Apply(graph_, operation, type, operands));
}

void Values::ExecuteSpecial(const Instruction& instruction) {
  if (const Term value = EvaluateMove(instruction)) return Move(instruction.id, value);
  const auto pointer = [&](size_t i) { return Pointer{Operand(instruction[i]), instruction[i]}; };
  switch (static_cast<uint32_t>(instruction.op)) {
    case spv::OpStore: {
      std::span<const uint32_t> words = instruction.From(2);
      const Pointer target = pointer(0);
      const Term value = Get(instruction[1]);
      return memory_.Store(target, value, ReadAccess(words));
    }
    case spv::OpCopyMemory: {
      std::span<const uint32_t> words = instruction.From(2);
      const Access writing = ReadAccess(words);
      const Access reading = words.empty() ? writing : ReadAccess(words);
      const Term value = memory_.Load(pointer(1), reading);
      return memory_.Store(pointer(0), value, writing);
    }
    case spv::OpBitcast: {
      const Term value = Operand(instruction[0]);
      const Type* const type = program_.Shape(instruction.type);
      Operation operation = Describe(instruction, spv::OpBitcast);
      if (value->type->form == Type::kPointer) {
        if (Memory::IsLocal(value)) throw Stop{Outcome::kUnsupported, "a local pointer is cast"};
        // The result must not be taken for the pointer to the old type.
        operation.detail = graph_.catalogue.Sign({spv::OpBitcast, operation.detail});
      }
      return Set(instruction.id, type->length == value->type->length
                                     ? Componentwise(operation, type, {&value, 1})
                                     : Apply(graph_, operation, type, {value}));
    }
    case spv::OpImageTexelPointer: {
      // Before legalizing, the image may be in a local variable.
      Terms operands = Operands(instruction.From(1));
      operands.insert(operands.begin(), memory_.Load(pointer(0)));
      return Move(instruction.id,
                  Apply(graph_, {spv::OpImageTexelPointer}, graph_.catalogue.pointer(), operands));
    }
    case spv::OpEmitVertex:
    case spv::OpEmitStreamVertex:
      return Emit(instruction.op, Operands(instruction.operands));
    case spv::OpExtInst:
    case newer::OpExtInstWithForwardRefs:
      return ExecuteExtended(instruction);
    default:
      throw Stop{Outcome::kUnsupported, OpcodeName(instruction.op) + " is out of place"};
  }
}

void Values::ExecuteExtended(const Instruction& call) {
  const std::string set = program_[call[0]].StringAt(0);
  if (set == "GLSL.std.450") return ExecuteGlsl(call);
  if (set == "NonSemantic.DebugPrintf") return ExecuteCall(call, {"", Semantics::kEffect, 1});
  if (set.starts_with("SPV_AMD_")) return ExecuteCall(call, {"", Semantics::kBarrier, 1});
  if (!set.starts_with("NonSemantic.") && set != "DebugInfo" && set != "OpenCL.DebugInfo.100")
    throw Stop{Outcome::kUnsupported, "the prover does not know the instruction set " + set};
}

void Values::ExecuteGlsl(const Instruction& call) {
  const uint32_t number = call[1];
  const Semantics semantics = GlslSemantics(number);
  if (semantics == Semantics::kUnknown)
    throw Stop{Outcome::kUnsupported, "the prover does not know an instruction of GLSL.std.450"};
  Operation operation = Describe(call, Operation::kGlsl + number);
  const Type* const type = program_.Shape(call.type);
  Terms operands = Operands(call.From(2));
  if (semantics == Semantics::kComponentwise)
    return Set(call.id, Componentwise(operation, type, operands));
  if (semantics == Semantics::kArithmetic)
    return Set(call.id, Apply(graph_, operation, type, operands));

  if (number == GLSLstd450Modf || number == GLSLstd450Frexp) {
    // Each is followed in the set by the form that returns both results.
    ++operation.code;
    const Type* const second = program_.Shape(program_.index().Pointee(call[3]));
    const Type* const pair =
        graph_.catalogue.Intern({.form = Type::kStruct, .length = 2, .members = {type, second}});
    const Term both = Apply(graph_, operation, pair, {operands.at(0)});
    memory_.Store({operands.at(1), call[3]}, Element(graph_, both, 1));
    return Set(call.id, Element(graph_, both, 0U));
  }
  // An interpolant is named by its pointer, and before legalizing by its value.
  if (operands.at(0)->type->form == Type::kPointer)
    operands[0] = memory_.Load({operands[0], call[2]});
  operands[0] = context_.Here(operands[0]);
  Set(call.id, Apply(graph_, operation, type, operands));
}

}  // namespace shadercache::prover

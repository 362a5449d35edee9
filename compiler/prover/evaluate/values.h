#pragma once

#include "compiler/prover/evaluate/memory.h"
#include "compiler/prover/module/opcodes.h"

namespace shadercache::prover {

/// The term of each id of a module, and the evaluation of all instructions that neither branch nor
/// call.
class Values {
 public:
  explicit Values(Context& context);

  Term Get(Id id);
  /// The same as an operation reads it: where the evaluation is.
  Term Operand(Id id);
  /// Gives a result the value that something has moved there.
  void Move(Id id, Term value);
  /// Keeps a result in a cell from now on, so that it can be used after its loop.
  void KeepIn(Id id, Cell cell) { slots_.at(id).cell = cell; }

  void Execute(const Instruction& instruction);
  void DeclareLocal(const Instruction& variable, Cell cell, bool is_fresh);
  /// Hands the stage's outputs to the pipeline, as part of the effect `op`.
  void Emit(spv::Op op, Terms operands);

 private:
  struct Slot {
    Term value = nullptr;
    Cell cell = 0;
  };

  void Set(Id id, Term value);
  void Dispatch(const Instruction& instruction);
  bool IsRepeatable(const Instruction& instruction) const;
  Term EvaluateUnder(Term guard, const Instruction& instruction);
  Term EvaluateGlobal(const Instruction& global);
  Term EvaluateConstant(const Instruction& constant, const Type* type);
  Terms Operands(std::span<const Id> ids);
  // Reads memory operands from the start of `words`, and takes them off.
  Access ReadAccess(std::span<const uint32_t>& words);

  // For the instructions that only move values. Null for any other.
  Term EvaluateMove(const Instruction& instruction);
  Term Construct(const Instruction& instruction, const Type* type);
  Term Shuffle(const Instruction& shuffle, const Type* type);
  Term Select(Term test, Term then, Term otherwise);

  Operation Describe(const Instruction& instruction, uint32_t code);
  Term Componentwise(Operation operation, const Type* type, TermSpan operands);
  Term ApplyToScalars(Operation operation, const Type* type, TermSpan operands);
  void ExecuteSpecial(const Instruction& instruction);
  void ExecuteExtended(const Instruction& call);
  void ExecuteGlsl(const Instruction& call);

  // An instruction whose operands the table of opcodes describes.
  struct Call;
  Call ReadCall(const Instruction& instruction, const Opcode& opcode);
  void ReadImageOperands(const Instruction& instruction, size_t position, Call& call);
  void ExecuteCall(const Instruction& instruction, const Opcode& opcode);

  Context& context_;
  Graph& graph_;
  Program& program_;
  Memory memory_;
  std::vector<Slot> slots_;
  /// The guard has changed an operand of the instruction in hand.
  bool has_narrowed_ = false;
  /// Its RelaxedPrecision is ignored.
  bool uses_full_precision_ = false;
};

}  // namespace shadercache::prover

#pragma once

#include "compiler/prover/evaluate/values.h"

namespace shadercache::prover {

/// Goes through an entry point's blocks and calls in order, with a guard for each block.
class Walker {
 public:
  Walker(Context& context, Unrolling unrolling);

  /// All effects of an invocation, the last of which has its outputs. Null if the evaluation rests
  /// on an assumption about a loop that has failed.
  Term Run();

 private:
  /// A branch that has been taken, to a position in the routine or to one of the next two.
  struct Jump {
    uint32_t target;
    Way way;
  };
  static constexpr uint32_t kReturn = UINT32_MAX - 1;
  static constexpr uint32_t kEndOfInvocation = UINT32_MAX;
  using Jumps = absl::InlinedVector<Jump, 4>;

  /// One call of a function.
  struct Frame {
    const Routine& routine;
    /// Among the cells. It is the same in every iteration.
    Site cells;
    /// Among the streams. It tells the iterations of unrolled loops apart.
    Site site;
    bool has_fresh_variables;
    /// `Context::switches` at the call.
    Term switches;
  };

  // Takes the jumps to `target` out of `jumps`, and merges them. The guard is null if there is
  // none.
  Way Gather(Jumps& jumps, uint32_t target);
  void PassArguments(const Instruction& call, const spirv::Function& function);
  // Leaves the state after the call, and adds the ends of the invocation to `jumps`. Returns false
  // if it never returns.
  bool Call(const Instruction& call, const Frame& caller, Jumps& jumps);
  // Evaluates what `jumps` reaches from `begin` up to `end`, and leaves in it those that go on.
  void WalkBlocks(const Frame& frame, uint32_t begin, uint32_t end, Jumps& jumps);
  void WalkBlock(const Frame& frame, uint32_t position, const Way& way, Jumps& jumps);
  void Branch(const Frame& frame, Id from, const Instruction& branch, Jumps& jumps);
  void Switch(const Frame& frame, Id from, const Instruction& branch, Jumps& jumps);
  void MayEnd(Jumps& jumps);
  void NoteCondition(Term condition);
  void Take(const Frame& frame, Id from, Id to, const Way& way, Jumps& jumps);
  Cell CellOf(const Frame& frame, Id id) { return context_.subject.cells.Within(frame.cells, id); }

  // In loops.cc. The last two return false if the loop is not of their kind. The promises are by
  // default about the effects so far.
  void NotePromises(const Routine::Block& header, Term guard, Term subject);
  void WalkLoop(const Frame& frame, uint32_t header, const Way& way, Jumps& jumps);
  bool Unroll(const Frame& frame, uint32_t header, const Way& way, bool only_once, Jumps& jumps);
  bool Summarize(const Frame& frame, uint32_t header, const Way& way, bool may_run_once,
                 Jumps& jumps);

  Context& context_;
  Graph& graph_;
  State& state_;
  Values values_;
  const Unrolling unrolling_;
  /// `Context::switches` within the switch that ends the block with each label.
  absl::flat_hash_map<Id, Term> switches_;
};

}  // namespace shadercache::prover

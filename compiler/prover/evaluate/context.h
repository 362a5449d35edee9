#pragma once

#include <variant>

#include "compiler/prover/evaluate/hazards.h"
#include "compiler/prover/evaluate/state.h"
#include "compiler/prover/module/pairing.h"
#include "compiler/prover/module/program.h"
#include "compiler/prover/terms/operation.h"

namespace shadercache::prover {

enum class Unrolling { kNone, kWhereAsked, kAll };

/// One entry point of one module, with what lasts through all rounds of its proof.
struct Subject {
  Program& program;
  const spirv::EntryPoint& entry;
  const Numbering& numbering;
  /// The reference's outputs, as variables of this module: 0 for one that it lacks.
  std::vector<std::pair<Id, const Type*>> outputs;
  /// The root of its sites among the streams.
  Site site;
  /// The sites of its cells, by the calls that lead to them.
  Sites<std::monostate> cells;
};

/// What all parts of the evaluation of one subject in one round share.
///
/// The candidate is evaluated first. Where SPIR-V lets the reference behave in several ways, it is
/// then free to take the one that the candidate took. The candidate has no such freedom.
struct Context {
  /// `candidate` is null for the candidate itself.
  Context(Graph& graph, Streams& streams, Subject& subject, const Context* candidate);

  bool is_reference() const { return candidate != nullptr; }
  /// Whether the candidate made a term, or is being evaluated. It only ever picks among things that
  /// the reference may all do, so a wrong answer can lose a proof and never gain one.
  bool IsCandidates(Term term) const { return !is_reference() || term->id <= terms_before; }
  /// `term` where the evaluation is.
  Term Here(Term term) const { return Under(graph, term, state.guard()); }

  Term effects() { return Here(state.Read(kEffects)); }
  /// The effect that would come next.
  Term Propose(Operation operation, TermSpan operands);
  void Commit(Term effect) { state.Write(kEffects, effect); }
  Term Perform(Operation operation, TermSpan operands);

  /// The result of an operation among the invocations that are here together.
  Term Convergent(Operation operation, const Type* type, TermSpan operands);
  /// The same for one that needs only its quad, and so may as well run among more.
  Term Derivative(Operation operation, const Type* type, TermSpan operands);
  /// A value of which nothing is known.
  Term Unknown(const Type* type);
  /// The value of a coherent read that the candidate does without, as it may if that is never used.
  Term SkipRead(const Type* type);
  /// `value` after something with RelaxedPrecision has moved it, as the declared `type`.
  Term Relaxed(Term value, Id type);
  /// What to keep of `value` in a cell that is relaxed whenever it is read.
  Term Unrelaxed(Term value, Id type);
  /// What an output holds until it is written. Some have a default, so it is no wildcard.
  Term Unwritten(const Type* type) { return graph.MakeAt(0, Kind::kSymbol, type, 0, {}, true); }

  /// The cell of the effects so far.
  static constexpr Cell kEffects = Sites<std::monostate>::kRoot;

  Graph& graph;
  Streams& streams;
  Subject& subject;
  Program& program;
  const Context* const candidate;
  const uint32_t terms_before;
  State state;
  Hazards hazards;
  /// Invocations whose selectors differ need not run a case together. This is (the same for the
  /// switches further out, selector) for the innermost one around the block in hand.
  Term switches = graph.Bool(true);
  /// The header of a loop that may wait on such a read, and that the candidate lacks. Otherwise 0.
  Id lost_wait = 0;
  /// By their operation and first operand.
  absl::flat_hash_map<std::pair<uint64_t, Term>, Terms> derivatives;
};

}  // namespace shadercache::prover

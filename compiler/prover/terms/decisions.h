#pragma once

#include "compiler/prover/terms/graph.h"

// Reduced, ordered decision diagrams, in the order of their conditions' ranks. Their leaves are
// terms of any type that is not split, so one form serves for guards, phis and selects. A condition
// is a Boolean term that is neither a constant nor a decision.

namespace shadercache::prover {

/// The condition that `term` is decided by first. Null if it is a leaf.
Term TopCondition(Term term);
/// The higher of those of two terms.
Term TopCondition(Term a, Term b);
/// `term` where its top condition, or a higher one, has `value`.
Term Cofactor(Graph& graph, Term term, Term condition, bool value);

/// `then` where the Boolean `test` holds, and `otherwise` elsewhere.
Term Ite(Graph& graph, Term test, Term then, Term otherwise);
inline Term Not(Graph& graph, Term a) { return Ite(graph, a, graph.Bool(false), graph.Bool(true)); }
inline Term And(Graph& graph, Term a, Term b) { return Ite(graph, a, b, graph.Bool(false)); }
inline Term Or(Graph& graph, Term a, Term b) { return Ite(graph, a, graph.Bool(true), b); }
inline bool Implies(Graph& graph, Term a, Term b) {
  return Ite(graph, a, b, graph.Bool(true)) == graph.Bool(true);
}

/// Coudert and Madre's generalized cofactor. It equals `term` wherever `care` holds, and is the
/// same for all terms that do. `care` must not be false.
Term Constrain(Graph& graph, Term term, Term care);

/// The same, but without each condition, from the top, that it can do without. Unlike `Constrain`,
/// it may take guards that exclude each other to ones that do not.
Term Minimize(Graph& graph, Term term, Term care);

/// A guard as the conjunction of two that share no condition.
struct Factors {
  Term outer;
  /// It has the lowest conditions, and cannot be split so again.
  Term inner;
};
/// `guard` must not be a constant.
Factors Factorize(Graph& graph, Term guard);

/// Whether a term is one of a few constants, or undefined.
bool IsSmallChoice(Term term);

/// The conditions that a diagram is decided by, oldest first.
TermSpan Support(Graph& graph, Term term);

}  // namespace shadercache::prover

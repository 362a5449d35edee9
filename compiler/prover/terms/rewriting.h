#pragma once

#include "compiler/prover/terms/graph.h"

// Changing parts of a term, with every rule applied again on the way back up.

namespace shadercache::prover {

/// A term that equals `term` wherever `guard` holds, without the choices that `guard` settles. It
/// leaves the operands of operations alone: a shader that tests the same flags again and again
/// would have a copy of its whole past for each combination of them.
Term Under(Graph& graph, Term term, Term guard);

/// `term` with a condition replaced by a constant, at any depth.
Term Substitute(Graph& graph, Term term, Term condition, bool value);

struct Alternative {
  Term guard;
  Term value;
};
using Alternatives = absl::InlinedVector<Alternative, 4>;

/// The reason with which `Join` stops under `Choices::kWholeWhileCheap`.
inline constexpr char kCostlyChoice[] = "a choice is costly";

/// The value of whichever alternative's guard holds. No two may hold at once, and none be false.
Term Join(Graph& graph, const Alternatives& alternatives);

/// What `term` is in the last iteration of the loop at `level`, which goes on while `repeats`.
Term AfterLoop(Graph& graph, Term term, uint8_t level, Term repeats);

}  // namespace shadercache::prover

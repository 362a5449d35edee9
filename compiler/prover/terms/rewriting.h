#pragma once

#include "compiler/prover/terms/graph.h"

// Rewriting a term all the way down, with every rule applied again on the way back.

namespace shadercache::prover {

/// A term that equals `term` wherever `guard` holds, without the choices that `guard` settles.
Term Under(Graph& graph, Term term, Term guard);

struct Alternative {
  Term guard;
  Term value;
};
using Alternatives = absl::InlinedVector<Alternative, 4>;

/// The value of whichever alternative's guard holds. No two may hold at once, and none be false.
Term Join(Graph& graph, const Alternatives& alternatives);

/// What `term` is in the last iteration of the loop at `level`, which goes on while `repeats`.
Term AfterLoop(Graph& graph, Term term, uint8_t level, Term repeats);

}  // namespace shadercache::prover

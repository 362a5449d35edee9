#pragma once

#include "compiler/prover/terms/graph.h"

// Integer sums and products, which wrap around, multiplied out into one normal form.

namespace shadercache::prover {

/// `a + factor * b`. Null if that would take two unstable terms for one.
Term AddMultiple(Graph& graph, Term a, uint64_t factor, Term b);
Term Multiply(Graph& graph, Term a, Term b);

/// A term that agrees with `term` in its lowest `bits` bits.
Term LowBits(Graph& graph, Term term, uint32_t bits);

/// A sum, product or bracket with other arguments.
Term RebuildPolynomial(Graph& graph, Term term, TermSpan args);

}  // namespace shadercache::prover

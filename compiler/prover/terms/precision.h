#pragma once

#include "compiler/prover/terms/graph.h"

// RelaxedPrecision on what only moves a value: a variable, a load, a phi or a shuffle.

namespace shadercache::prover {

/// Whether a term is a constant that relaxed precision cannot change.
bool FitsRelaxedPrecision(Term term);

/// A scalar that a driver may have cut short.
Term Relax(Graph& graph, Term scalar, Precision precision);

/// `value` as it was before `Relax`, for whatever may cut it short in the same way anyway.
Term WithoutRelaxing(Graph& graph, Term value, Precision precision);

}  // namespace shadercache::prover

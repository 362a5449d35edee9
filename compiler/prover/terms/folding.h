#pragma once

#include "compiler/prover/terms/graph.h"

namespace shadercache::prover {

/// The result of a plain operation on constants. Null if an operand is none, or if the result is
/// undefined or may differ between devices.
Term Fold(Graph& graph, uint32_t code, const Type* type, TermSpan args);

}  // namespace shadercache::prover

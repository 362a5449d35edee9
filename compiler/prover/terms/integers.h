#pragma once

#include "compiler/prover/terms/graph.h"

namespace shadercache::prover {

/// The normal form of a plain operation whose first operand is a scalar integer. Null if it has
/// none but the operation itself.
Term ApplyInteger(Graph& graph, uint32_t code, const Type* type, TermSpan args);

}  // namespace shadercache::prover

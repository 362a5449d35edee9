#pragma once

#include "compiler/prover/terms/graph.h"

namespace shadercache::prover {

/// The result of a plain operation on constants. Null if an operand is none, or if the result is
/// undefined or may differ between devices.
Term Fold(Graph& graph, uint32_t code, const Type* type, TermSpan args);

/// The product of two float constants, if one is 1 or 0 and neither is subnormal, infinite or a
/// NaN. No rounding mode, fusing or regrouping can change such a product. Otherwise null.
Term FoldTrivialProduct(Graph& graph, Term a, Term b);

}  // namespace shadercache::prover

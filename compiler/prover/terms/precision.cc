#include "compiler/prover/terms/precision.h"

#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/decisions.h"
#include "compiler/prover/terms/operation.h"

namespace shadercache::prover {
namespace {

bool IsRelaxedAlready(Term term) {
  while (term->is(Kind::kElement)) term = term->args[0];
  return (term->is(Kind::kOperation) || term->is(Kind::kConvergent)) &&
         Operation::Of(term).is_relaxed;
}

}  // namespace

bool FitsRelaxedPrecision(Term term) {
  return term->is(Kind::kConstant) &&
         term->payload <= (term->type->form == Type::kFloat ? 0 : INT16_MAX);
}

Term Relax(Graph& graph, Term scalar) {
  scalar = WithoutRelaxing(graph, scalar);
  if (scalar->type->form == Type::kBool || scalar->type->form == Type::kPointer ||
      scalar->type->form == Type::kHandle || scalar->is(Kind::kUndefined) ||
      FitsRelaxedPrecision(scalar) || IsRelaxedAlready(scalar))
    return scalar;
  return graph.Make(Kind::kRelaxed, scalar->type, 0, {scalar});
}

Term WithoutRelaxing(Graph& graph, Term value) {
  if (value->is(Kind::kRelaxed)) return value->args[0];
  if (value->is(Kind::kTuple))
    return Generate(graph, value->type,
                    [&](uint32_t i) { return WithoutRelaxing(graph, value->args[i]); });
  if (!value->is(Kind::kDecision) || value->type->form == Type::kBool) return value;
  return graph.Remember(Graph::kStrip, value, value, 0, [&] {
    const Term then = WithoutRelaxing(graph, value->args[1]);
    return Ite(graph, value->args[0], then, WithoutRelaxing(graph, value->args[2]));
  });
}

}  // namespace shadercache::prover

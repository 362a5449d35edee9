#include "compiler/prover/terms/precision.h"

#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/decisions.h"
#include "compiler/prover/terms/operation.h"

namespace shadercache::prover {
namespace {

Precision PrecisionOfSource(Term term) {
  while (term->is(Kind::kElement)) term = term->args[0];
  const bool is_computed = term->is(Kind::kOperation) || term->is(Kind::kConvergent);
  return is_computed ? Operation::Of(term).precision : Precision::kFull;
}

}  // namespace

bool FitsRelaxedPrecision(Term term) {
  return term->is(Kind::kConstant) &&
         term->payload <= (term->type->form == Type::kFloat ? 0 : INT16_MAX);
}

Term Relax(Graph& graph, Term scalar, Precision precision) {
  scalar = WithoutRelaxing(graph, scalar, precision);
  const bool is_small_negative = precision == Precision::kSigned && scalar->is(Kind::kConstant) &&
                                 scalar->type->mask() - scalar->payload <= INT16_MAX;
  if (precision == Precision::kFull || is_small_negative || scalar->is(Kind::kUndefined) ||
      FitsRelaxedPrecision(scalar) || PrecisionOfSource(scalar) == precision)
    return scalar;
  return graph.MakeUnstable(Kind::kRelaxed, scalar->type, static_cast<uint64_t>(precision),
                            {&scalar, 1});
}

Term WithoutRelaxing(Graph& graph, Term value, Precision precision) {
  if (!value->is_unstable || precision == Precision::kFull) return value;
  if (value->is(Kind::kRelaxed))
    return static_cast<Precision>(value->payload) == precision ? value->args[0] : value;
  const auto without = [&](uint32_t i) {
    return WithoutRelaxing(graph, value->args[i], precision);
  };
  if (value->is(Kind::kTuple)) return Generate(graph, value->type, without);
  if (!value->is(Kind::kDecision) || value->type->form == Type::kBool) return value;
  return graph.Remember(Graph::kStrip, value, value, static_cast<uint32_t>(precision), [&] {
    const Term then = without(1);
    return Ite(graph, value->args[0], then, without(2));
  });
}

}  // namespace shadercache::prover

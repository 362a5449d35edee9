#include "compiler/prover/evaluate/context.h"

#include <algorithm>

#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/decisions.h"
#include "compiler/prover/terms/precision.h"

namespace shadercache::prover {

Context::Context(Graph& graph, Streams& streams, Subject& subject, const Context* candidate)
    : graph(graph),
      streams(streams),
      subject(subject),
      program(subject.program),
      candidate(candidate),
      terms_before(graph.size()),
      state(graph, streams),
      hazards(graph, state) {
  state.Declare(kEffects, graph.Constant(graph.catalogue.token(), 0));
}

Term Context::Propose(Operation operation, TermSpan operands) {
  Terms args = {effects()};
  args.insert(args.end(), operands.begin(), operands.end());
  return graph.Make(Kind::kEffect, graph.catalogue.token(), operation.payload(), args);
}

Term Context::Perform(Operation operation, TermSpan operands) {
  const Term effect = Propose(operation, operands);
  Commit(effect);
  return effect;
}

Term Context::Convergent(Operation operation, const Type* type, TermSpan operands) {
  Terms args = {state.guard(), state.Tangle(state.loop()), switches};
  args.insert(args.end(), operands.begin(), operands.end());
  return graph.Make(Kind::kConvergent, type, operation.payload(), args);
}

Term Context::Derivative(Operation operation, const Type* type, TermSpan operands) {
  const Term own = Convergent(operation, type, operands);
  const std::pair key = {operation.payload(), operands.front()};
  if (!is_reference()) derivatives[key].push_back(own);
  if (IsCandidates(own)) return own;
  const auto found = candidate->derivatives.find(key);
  if (found == candidate->derivatives.end()) return own;
  const auto includes_these_invocations = [&](Term other) {
    const Term tangle = other->args[1];
    Loop* loop = state.loop();
    while (loop != nullptr && loop->level > tangle->level) loop = loop->parent;
    Term outer = switches;
    while (outer != other->args[2] && !outer->args.empty()) outer = outer->args[0];
    return outer == other->args[2] && state.Tangle(loop) == tangle &&
           Implies(graph, state.guard(), other->args[0]);
  };
  for (const Term other : found->second) {
    graph.budget.Spend();
    if (other->type == type && includes_these_invocations(other) &&
        std::ranges::equal(other->args.subspan(3), operands, {}, [&](Term t) { return Here(t); }))
      return other;
  }
  return own;
}

Term Context::Unknown(const Type* type) {
  return graph.MakeAt(state.level(), Kind::kUnknown, type, graph.size(), {});
}

Term Context::SkipRead(const Type* type) {
  for (Loop* loop = state.loop(); loop != nullptr; loop = loop->parent) loop->skips_read = true;
  return Unknown(type);
}

Term Context::Relaxed(Term value, Id type) {
  if (value->type->is_split) {
    return Generate(graph, value->type, [&](uint32_t i) {
      return Relaxed(Element(graph, value, i), program.index().Element(type, i));
    });
  }
  // A long array of structures has numbers of every kind.
  const Precision precision = program.RelaxedPrecisionOf(type);
  const Term relaxed =
      precision == Precision::kFull && value->type->is_aggregate()
          ? graph.MakeUnstable(Kind::kOperation, value->type,
                               Operation{spv::OpCopyObject, {}, program.Describe(type)}.payload(),
                               {&value, 1})
          : Relax(graph, value, precision);
  return IsCandidates(relaxed) ? relaxed : value;
}

Term Context::Unrelaxed(Term value, Id type) {
  return WithoutRelaxing(graph, value, program.RelaxedPrecisionOf(type));
}

}  // namespace shadercache::prover

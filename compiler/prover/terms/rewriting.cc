#include "compiler/prover/terms/rewriting.h"

#include <algorithm>

#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/decisions.h"
#include "compiler/prover/terms/operation.h"
#include "compiler/prover/terms/polynomials.h"
#include "compiler/prover/terms/precision.h"

namespace shadercache::prover {
namespace {

// Not inlined, to keep the frames of the recursion small.
[[gnu::noinline]] Term Rebuild(Graph& graph, Term term, TermSpan args) {
  graph.origin = term->origin;
  switch (term->kind) {
    case Kind::kOperation:
      return Apply(graph, Operation::Of(term), term->type, args);
    case Kind::kDecision:
      return Ite(graph, args[0], args[1], args[2]);
    case Kind::kSum:
    case Kind::kProduct:
    case Kind::kBracket:
      return RebuildPolynomial(graph, term, args);
    case Kind::kRelaxed:
      return Relax(graph, args[0]);
    case Kind::kTuple:
      return Tuple(graph, term->type, args);
    case Kind::kElement:
      return Element(graph, args[0], args[1]);
    case Kind::kUpdate:
      return Update(graph, args[0], args.subspan(1, 1), args[2]);
    case Kind::kChain:
      return graph.Make(Kind::kChain, term->type, 0, {args[0], AsIndex(graph, args[1])});
    default:
      return graph.Make(term->kind, term->type, term->payload, args);
  }
}

template <typename Change>
Term MapArguments(Graph& graph, Term term, const Change& change) {
  if (term->is_sealed()) return term;
  Terms args(term->args.size());
  for (size_t i = 0; i < args.size(); ++i) args[i] = change(term->args[i]);
  if (std::ranges::equal(args, term->args)) return term;
  const Origin origin = graph.origin;
  const Term rebuilt = Rebuild(graph, term, args);
  graph.origin = origin;
  return rebuilt;
}

// `Under` for a guard that has no factors. Its oldest condition has the id `oldest`.
Term Assume(Graph& graph, Term term, Term factor, uint32_t oldest) {
  if (term->newest_condition < oldest || (term->conditions & factor->conditions) == 0) return term;
  return graph.Remember(Graph::kAssume, term, factor, 0, [&] {
    const auto assume = [&](Term arg) { return Assume(graph, arg, factor, oldest); };
    const Term chosen = Constrain(graph, term, factor);
    const Term rebuilt = MapArguments(graph, chosen, assume);
    return rebuilt == chosen ? chosen : Constrain(graph, rebuilt, factor);
  });
}

uint32_t OldestCondition(Graph& graph, Term factor) {
  if (!factor->is(Kind::kDecision)) return factor->id;
  if (factor->args[1]->is(Kind::kConstant) && factor->args[2]->is(Kind::kConstant))
    return factor->args[0]->id;
  return graph
      .Remember(Graph::kOldest, factor, factor, 0, [&] { return Support(graph, factor)[0]; })
      ->id;
}

}  // namespace

// Factor by factor, since guards that share a factor then share its work.
Term Under(Graph& graph, Term term, Term guard) {
  if ((term->conditions & guard->conditions) == 0) return term;
  return graph.Remember(Graph::kUnder, term, guard, 0, [&] {
    const auto [newest, rest] = Factorize(graph, guard);
    const Term partly = Under(graph, term, rest);
    // The older factors change this one's conditions just as they have changed the term's.
    const Term factor = Under(graph, newest, rest);
    if (factor->is(Kind::kConstant)) return partly;
    return Assume(graph, partly, factor, OldestCondition(graph, factor));
  });
}

Term Join(Graph& graph, const Alternatives& alternatives) {
  const Term first = alternatives.front().value;
  if (std::ranges::count(alternatives, first, &Alternative::value) == std::ssize(alternatives))
    return first;
  // Part by part, so that one which is the same on all ways stays as it is.
  if (first->type->is_split) {
    return Generate(graph, first->type, [&](uint32_t i) {
      Alternatives parts = alternatives;
      for (Alternative& part : parts) part.value = Element(graph, part.value, i);
      return Join(graph, parts);
    });
  }
  Alternatives distinct;
  Term any = graph.Bool(false);
  for (const Alternative& each : alternatives) {
    graph.budget.Spend(1 + distinct.size() / 16);
    any = Or(graph, any, each.guard);
    const auto same = std::ranges::find(distinct, each.value, &Alternative::value);
    if (same == distinct.end()) {
      distinct.push_back(each);
    } else {
      same->guard = Or(graph, same->guard, each.guard);
    }
  }
  Term joined = nullptr;
  for (const auto& [guard, value] : distinct) {
    const Term own = Under(graph, value, guard);
    joined = joined == nullptr ? own : Ite(graph, Constrain(graph, guard, any), own, joined);
  }
  return joined;
}

Term AfterLoop(Graph& graph, Term term, uint8_t level, Term repeats) {
  if (term->level < level) return term;
  return graph.Remember(Graph::kLeave, term, repeats, level, [&] {
    if (term->is_sealed())
      return graph.MakeAt(level - 1, Kind::kLast, term->type, level, {term, repeats});
    return MapArguments(graph, term,
                        [&](Term arg) { return AfterLoop(graph, arg, level, repeats); });
  });
}

}  // namespace shadercache::prover

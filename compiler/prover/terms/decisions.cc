#include "compiler/prover/terms/decisions.h"

#include <algorithm>

namespace shadercache::prover {
namespace {

uint64_t Rank(Term term) { return (term->is(Kind::kDecision) ? term->args[0] : term)->rank; }

Term Decide(Graph& graph, Term condition, Term then, Term otherwise) {
  if (then == otherwise) return then;
  if (then == graph.Bool(true) && otherwise == graph.Bool(false)) return condition;
  return graph.Make(Kind::kDecision, then->type, 0, {condition, then, otherwise});
}

// The first node below `guard` through which every way to true leads.
Term Dominator(Graph& graph, Term guard) {
  Term a = Cofactor(graph, guard, TopCondition(guard), true);
  Term b = Cofactor(graph, guard, TopCondition(guard), false);
  if (a == graph.Bool(false)) return b;
  if (b == graph.Bool(false)) return a;
  return graph.Remember(Graph::kDominator, guard, guard, 0, [&] {
    while (a != b) {
      graph.budget.Spend();
      Term& higher = Rank(a) >= Rank(b) ? a : b;
      higher = Dominator(graph, higher);
    }
    return a;
  });
}

Term LastDominator(Graph& graph, Term guard) {
  const Term next = Dominator(graph, guard);
  if (next == graph.Bool(true)) return guard;
  return graph.Remember(Graph::kDominator, guard, guard, 1,
                        [&] { return LastDominator(graph, next); });
}

Term WithTrueFor(Graph& graph, Term guard, Term dominator) {
  if (guard == dominator) return graph.Bool(true);
  if (guard == graph.Bool(false)) return guard;
  return graph.Remember(Graph::kFactor, guard, dominator, 0, [&] {
    const Term top = TopCondition(guard);
    const Term then = WithTrueFor(graph, Cofactor(graph, guard, top, true), dominator);
    return Decide(graph, top, then,
                  WithTrueFor(graph, Cofactor(graph, guard, top, false), dominator));
  });
}

// Takes `nodes` down as it goes.
bool IsChoiceWithin(Term term, int& nodes) {
  if (--nodes < 0) return false;
  if (!term->is(Kind::kDecision)) return term->is(Kind::kConstant) || term->is(Kind::kUndefined);
  return IsChoiceWithin(term->args[1], nodes) && IsChoiceWithin(term->args[2], nodes);
}

}  // namespace

Term TopCondition(Term term) {
  if (term->is(Kind::kDecision)) return term->args[0];
  return term->type->form == Type::kBool && !term->is(Kind::kConstant) ? term : nullptr;
}

Term TopCondition(Term a, Term b) { return TopCondition(Rank(a) >= Rank(b) ? a : b); }

Term Cofactor(Graph& graph, Term term, Term condition, bool value) {
  if (term == condition) return graph.Bool(value);
  return term->is(Kind::kDecision) && term->args[0] == condition ? term->args[value ? 1 : 2] : term;
}

Term Ite(Graph& graph, Term test, Term then, Term otherwise) {
  if (test->is(Kind::kConstant)) return test == graph.Bool(true) ? then : otherwise;
  if (then == test) then = graph.Bool(true);
  if (otherwise == test) otherwise = graph.Bool(false);
  if (then == otherwise) return then;
  if (then == graph.Bool(true) && otherwise == graph.Bool(false)) return test;
  if (!test->is(Kind::kDecision) && test->rank > std::max(Rank(then), Rank(otherwise)))
    return Decide(graph, test, then, otherwise);
  return graph.Remember(Graph::kIte, test, then, otherwise->id, [&] {
    const Term top = TopCondition(test, Rank(then) >= Rank(otherwise) ? then : otherwise);
    const auto where = [&](bool value) {
      return Ite(graph, Cofactor(graph, test, top, value), Cofactor(graph, then, top, value),
                 Cofactor(graph, otherwise, top, value));
    };
    const Term if_true = where(true);
    return Decide(graph, top, if_true, where(false));
  });
}

Term Constrain(Graph& graph, Term term, Term care) {
  if (TopCondition(term) == nullptr || (term->conditions & care->conditions) == 0) return term;
  if (term == care) return graph.Bool(true);
  return graph.Remember(Graph::kConstrain, term, care, 0, [&] {
    const Term top = TopCondition(term, care);
    const auto where = [&](bool value) {
      return Constrain(graph, Cofactor(graph, term, top, value), Cofactor(graph, care, top, value));
    };
    if (Cofactor(graph, care, top, true) == graph.Bool(false)) return where(false);
    const Term if_true = where(true);
    if (Cofactor(graph, care, top, false) == graph.Bool(false)) return if_true;
    return Decide(graph, top, if_true, where(false));
  });
}

Term Minimize(Graph& graph, Term term, Term care) {
  if (TopCondition(term) == nullptr || (term->conditions & care->conditions) == 0) return term;
  if (term == care) return graph.Bool(true);
  return graph.Remember(Graph::kMinimize, term, care, 0, [&] {
    const Term top = TopCondition(term, care);
    const Term then = Cofactor(graph, term, top, true);
    const Term otherwise = Cofactor(graph, term, top, false);
    const Term care_then = Cofactor(graph, care, top, true);
    const Term care_otherwise = Cofactor(graph, care, top, false);
    if (care_then == graph.Bool(false)) return Minimize(graph, otherwise, care_otherwise);
    if (care_otherwise == graph.Bool(false)) return Minimize(graph, then, care_then);
    const Term both = then == otherwise ? graph.Bool(false) : And(graph, care_then, care_otherwise);
    const Term where_both = both == graph.Bool(false) ? nullptr : Constrain(graph, then, both);
    if (where_both == nullptr || where_both == Constrain(graph, otherwise, both)) {
      const Term either = Ite(graph, care_then, then, otherwise);
      return Minimize(graph, either, Or(graph, care_then, care_otherwise));
    }
    const Term if_true = Minimize(graph, then, care_then);
    return Decide(graph, top, if_true, Minimize(graph, otherwise, care_otherwise));
  });
}

Factors Factorize(Graph& graph, Term guard) {
  const Term inner = LastDominator(graph, guard);
  return {WithTrueFor(graph, guard, inner), inner};
}

bool IsSmallChoice(Term term) {
  int nodes = 32;
  return IsChoiceWithin(term, nodes);
}

TermSpan Support(Graph& graph, Term term) {
  const auto collect = [&] {
    Terms conditions;
    absl::flat_hash_set<Term> seen;
    for (Terms waiting = {term}; !waiting.empty();) {
      graph.budget.Spend();
      const Term next = waiting.back();
      waiting.pop_back();
      if (TopCondition(next) == nullptr || !seen.insert(next).second) continue;
      conditions.push_back(TopCondition(next));
      if (next->is(Kind::kDecision)) waiting.insert(waiting.end(), {next->args[1], next->args[2]});
    }
    std::ranges::sort(conditions, Older);
    conditions.erase(std::unique(conditions.begin(), conditions.end()), conditions.end());
    return graph.Make(Kind::kTuple, graph.catalogue.token(), 0, conditions);
  };
  return graph.Remember(Graph::kSupport, term, term, 0, collect)->args;
}

}  // namespace shadercache::prover

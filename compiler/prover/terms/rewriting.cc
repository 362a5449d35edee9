#include "compiler/prover/terms/rewriting.h"

#include <algorithm>

#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/decisions.h"
#include "compiler/prover/terms/operation.h"
#include "compiler/prover/terms/polynomials.h"
#include "compiler/prover/terms/precision.h"

namespace shadercache::prover {
namespace {

constexpr uint32_t kMaxUncutNodes = 96;
constexpr uint64_t kCheapStepsPerAlternative = 1000;

Term CutIfLarge(Graph& graph, Term term) {
  const bool is_cut = graph.choices == Choices::kCut && term->tree_size > kMaxUncutNodes &&
                      term->type->form != Type::kBool;
  return is_cut ? graph.Make(Kind::kCut, term->type, 0, {term}) : term;
}

// Not inlined, to keep the frames of the recursion small.
[[gnu::noinline]] Term Rebuild(Graph& graph, Term term, TermSpan args) {
  switch (term->kind) {
    case Kind::kOperation:
      return Apply(graph, Operation::Of(term), term->type, args);
    case Kind::kDecision:
      return Ite(graph, args[0], args[1], args[2]);
    case Kind::kCut:
      return CutIfLarge(graph, args[0]);
    case Kind::kSum:
    case Kind::kProduct:
    case Kind::kBracket:
      return RebuildPolynomial(graph, term, args);
    case Kind::kRelaxed:
      return Relax(graph, args[0], static_cast<Precision>(term->payload));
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

// What is made for a term has its origin, and for a condition a rank beside it.
template <typename MakeTerm>
Term InPlaceOf(Graph& graph, Term term, const MakeTerm& make) {
  const Origin origin = std::exchange(graph.origin, term->origin);
  const Term anchor = std::exchange(graph.anchor, term->rank != 0 ? term : graph.anchor);
  const Term made = make();
  graph.origin = origin;
  graph.anchor = anchor;
  return made;
}

template <typename Change>
Term MapArguments(Graph& graph, Term term, const Change& change) {
  if (term->is_sealed()) return term;
  Terms args(term->args.size());
  for (size_t i = 0; i < args.size(); ++i) args[i] = change(term->args[i]);
  if (std::ranges::equal(args, term->args)) return term;
  return InPlaceOf(graph, term, [&] { return Rebuild(graph, term, args); });
}

}  // namespace

Term Under(Graph& graph, Term term, Term guard) {
  if ((term->conditions & guard->conditions) == 0) return term;
  if (term->is(Kind::kTuple) || term->is(Kind::kRelaxed) || term->is(Kind::kChain) ||
      term->is(Kind::kCut)) {
    return graph.Remember(Graph::kUnder, term, guard, 0, [&] {
      return MapArguments(graph, term, [&](Term arg) { return Under(graph, arg, guard); });
    });
  }
  const Term before = term;
  const Term whole = guard;
  // Factor by factor, since those of the outer branches are seldom of any account.
  while (TopCondition(term) != nullptr && TopCondition(guard) != nullptr) {
    const auto [outer, inner] = Factorize(graph, guard);
    if (term->newest_condition >= Support(graph, inner).front()->id)
      term = Minimize(graph, term, inner);
    if (TopCondition(term) == nullptr || TopCondition(inner)->rank >= TopCondition(term)->rank)
      break;
    graph.budget.Spend();
    guard = outer;
  }
  return term != before && term->is(Kind::kCut) ? Under(graph, term, whole) : term;
}

Term Substitute(Graph& graph, Term term, Term condition, bool value) {
  if (term == condition) return graph.Bool(value);
  if (term->newest_condition < condition->id ||
      (term->conditions & condition->conditions) != condition->conditions)
    return term;
  return graph.Remember(Graph::kSubstitute, term, condition, value, [&] {
    const auto substitute = [&](Term arg) { return Substitute(graph, arg, condition, value); };
    const Term chosen = Cofactor(graph, term, condition, value);
    return chosen != term ? substitute(chosen) : MapArguments(graph, term, substitute);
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
  const uint64_t spent = graph.budget.spent();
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
    joined = joined == nullptr ? own : Ite(graph, Minimize(graph, guard, any), own, joined);
  }
  if (graph.choices == Choices::kWholeWhileCheap &&
      graph.budget.spent() - spent > kCheapStepsPerAlternative * alternatives.size())
    throw Stop{Outcome::kOverBudget, kCostlyChoice};
  return CutIfLarge(graph, joined);
}

Term AfterLoop(Graph& graph, Term term, uint8_t level, Term repeats) {
  if (term->level < level) return term;
  return graph.Remember(Graph::kLeave, term, repeats, level, [&] {
    if (term->is_sealed()) {
      return InPlaceOf(graph, term, [&] {
        return graph.MakeAt(level - 1, Kind::kLast, term->type, level, {term, repeats});
      });
    }
    return MapArguments(graph, term,
                        [&](Term arg) { return AfterLoop(graph, arg, level, repeats); });
  });
}

}  // namespace shadercache::prover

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

// `Under` for a guard that has no factors.
class Assumption {
 public:
  Assumption(Graph& graph, Term guard)
      : graph_(graph), guard_(guard), conditions_(Support(graph, guard)) {}

  Term Apply(Term term) const {
    if (!Touches(term)) return term;
    const Term chosen = Minimize(graph_, term, guard_);
    const Term rebuilt = ApplyWithin(chosen);
    return rebuilt == chosen ? chosen : Minimize(graph_, rebuilt, guard_);
  }

 private:
  bool Touches(Term term) const {
    return term->newest_condition >= conditions_.front()->id &&
           (term->conditions & guard_->conditions) != 0;
  }

  // To the operands of a diagram's conditions and leaves.
  Term ApplyWithin(Term term) const {
    if (!Touches(term)) return term;
    // The guard's own may have been brought in just now, and may contain what they replace.
    if (term->rank != 0 && std::ranges::binary_search(conditions_, term, Older)) return term;
    return graph_.Remember(Graph::kAssume, term, guard_, 0, [&] {
      return MapArguments(graph_, term, [&](Term arg) {
        return term->is(Kind::kDecision) ? ApplyWithin(arg) : Apply(arg);
      });
    });
  }

  Graph& graph_;
  const Term guard_;
  const TermSpan conditions_;
};

}  // namespace

// Factor by factor, since guards that share a factor then share its work.
Term Under(Graph& graph, Term term, Term guard) {
  if ((term->conditions & guard->conditions) == 0) return term;
  return graph.Remember(Graph::kUnder, term, guard, 0, [&] {
    const auto [outer, inner] = Factorize(graph, guard);
    const Term partly = Under(graph, term, outer);
    // The outer factors change this one's conditions just as they have changed the term's.
    const Term factor = Under(graph, inner, outer);
    return factor->is(Kind::kConstant) ? partly : Assumption(graph, factor).Apply(partly);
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
    joined = joined == nullptr ? own : Ite(graph, Minimize(graph, guard, any), own, joined);
  }
  return joined;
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

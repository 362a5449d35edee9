#include "compiler/prover/terms/polynomials.h"

#include <algorithm>
#include <numeric>

#include "compiler/prover/terms/decisions.h"

namespace shadercache::prover {
namespace {

// Past these an operand stays in brackets, or a long sum would cost the square of its length.
constexpr size_t kMaxMonomials = 24;
constexpr size_t kMaxDegree = 12;

struct Monomial {
  Term product;
  uint64_t coefficient;
};

struct Polynomial {
  uint64_t constant = 0;
  absl::InlinedVector<Monomial, 12> monomials;

  void Add(Graph& graph, Term term, uint64_t factor) {
    if (term->is(Kind::kDecision) && !term->is_tainted && IsSmallChoice(term))
      return AddChoice(graph, term, factor, graph.Bool(true), LastLeaf(term));
    if (!term->is(Kind::kConstant) && !term->is(Kind::kSum))
      return monomials.push_back({term, factor});
    constant += term->payload * factor;
    for (size_t i = 0; i < term->args.size(); i += 2)
      monomials.push_back({term->args[i + 1], term->args[i]->payload * factor});
  }

 private:
  static Term LastLeaf(Term choice) {
    return choice->is(Kind::kDecision) ? LastLeaf(choice->args[2]) : choice;
  }

  // As `base` plus multiples of choices between 1 and 0, so that it does not matter whether a
  // constant was taken into the choice or not.
  void AddChoice(Graph& graph, Term choice, uint64_t factor, Term guard, Term base) {
    if (guard == graph.Bool(true)) constant += base->payload * factor;
    if (choice->is(Kind::kDecision)) {
      const Term condition = choice->args[0];
      AddChoice(graph, choice->args[1], factor, And(graph, condition, guard), base);
      AddChoice(graph, choice->args[2], factor, And(graph, Not(graph, condition), guard), base);
    } else if (choice != base) {
      const Term one = graph.Constant(base->type, 1);
      monomials.push_back({Ite(graph, guard, one, graph.Constant(base->type, 0)),
                           (choice->payload - base->payload) * factor});
    }
  }
};

size_t Length(Term term) {
  return term->is(Kind::kSum) ? term->args.size() / 2 : term->is(Kind::kConstant) ? 0 : 1;
}

// `offset + factor * choice`, for a choice among constants.
Term Scale(Graph& graph, Term choice, uint64_t factor, Term offset) {
  const Term condition = TopCondition(choice, offset);
  if (condition == nullptr)
    return graph.Constant(choice->type, offset->payload + factor * choice->payload);
  const auto where = [&](bool value) {
    return Scale(graph, Cofactor(graph, choice, condition, value), factor,
                 Cofactor(graph, offset, condition, value));
  };
  const Term then = where(true);
  return Ite(graph, condition, then, where(false));
}

// A sum of nothing but choices among constants, as one choice. Null if that would not be small.
Term AsChoice(Graph& graph, const Type* type, uint64_t constant, TermSpan args) {
  for (size_t i = 1; i < args.size(); i += 2) {
    if (!args[i]->is(Kind::kDecision) || args[i]->is_tainted || !IsSmallChoice(args[i]))
      return nullptr;
  }
  Term choice = graph.Constant(type, constant);
  for (size_t i = 0; i < args.size(); i += 2) {
    choice = Scale(graph, args[i + 1], args[i]->payload, choice);
    if (!IsSmallChoice(choice)) return nullptr;
  }
  return choice;
}

Term TermOf(Graph& graph, const Type* type, Polynomial& polynomial) {
  auto& monomials = polynomial.monomials;
  std::ranges::sort(monomials, Older, &Monomial::product);
  Terms args;
  for (size_t i = 0; i < monomials.size();) {
    const Term product = monomials[i].product;
    uint64_t coefficient = 0;
    while (i < monomials.size() && monomials[i].product == product)
      coefficient += monomials[i++].coefficient;
    if ((coefficient & type->mask()) == 0 && graph.IsReliable(product)) continue;
    args.push_back(coefficient == 1 && type->width == 32 ? graph.Index(1)
                                                         : graph.Constant(type, coefficient));
    args.push_back(product);
  }
  const uint64_t constant = polynomial.constant & type->mask();
  if (args.empty()) return graph.Constant(type, constant);
  if (args.size() == 2 && args[0]->payload == 1 && constant == 0) return args[1];
  if (const Term choice = AsChoice(graph, type, constant, args)) return choice;
  return graph.Make(Kind::kSum, type, constant, args);
}

// The constant and any common factor stay outside, where they can still meet others.
Term Bracket(Graph& graph, Term term) {
  if (Length(term) < 2) return term;
  Polynomial inside;
  inside.Add(graph, term, 1);
  const uint64_t constant = std::exchange(inside.constant, 0);
  uint64_t factor = 0;
  for (const Monomial& each : inside.monomials) factor = std::gcd(factor, each.coefficient);
  factor = std::max<uint64_t>(factor, 1);
  for (Monomial& each : inside.monomials) each.coefficient /= factor;
  const Term sum = graph.Make(Kind::kBracket, term->type, 0, {TermOf(graph, term->type, inside)});
  Polynomial outside{constant, {{sum, factor}}};
  return TermOf(graph, term->type, outside);
}

Term ProductOf(Graph& graph, Term a, Term b) {
  const auto degree = [](Term term) { return term->is(Kind::kProduct) ? term->args.size() : 1; };
  const bool flatten = degree(a) + degree(b) <= kMaxDegree;
  Terms factors;
  for (const Term each : {a, b}) {
    if (flatten && each->is(Kind::kProduct)) {
      factors.insert(factors.end(), each->args.begin(), each->args.end());
    } else {
      factors.push_back(each);
    }
  }
  std::ranges::sort(factors, Older);
  return graph.Make(Kind::kProduct, a->type, 0, factors);
}

}  // namespace

Term AddMultiple(Graph& graph, Term a, uint64_t factor, Term b) {
  if (Length(a) + Length(b) > kMaxMonomials) {
    a = Bracket(graph, a);
    b = Bracket(graph, b);
  }
  Polynomial sum;
  sum.Add(graph, a, 1);
  const size_t of_first = sum.monomials.size();
  sum.Add(graph, b, factor);
  for (size_t i = 0; i < of_first && !graph.IsReliable(a) && !graph.IsReliable(b); ++i) {
    const Term product = sum.monomials[i].product;
    if (product->is_unstable && std::ranges::count(sum.monomials, product, &Monomial::product) > 1)
      return nullptr;
  }
  return TermOf(graph, a->type, sum);
}

Term Multiply(Graph& graph, Term a, Term b) {
  // Multiplying out would use the other operand more than once.
  const auto repeats = [&](Term sum, Term other) {
    return !graph.IsReliable(other) && sum->is(Kind::kSum) &&
           Length(sum) + (sum->payload != 0 ? 1 : 0) > 1;
  };
  const bool keeps_first = repeats(a, b);
  if (repeats(b, a)) b = graph.Make(Kind::kBracket, b->type, 1, {b});
  if (keeps_first) a = graph.Make(Kind::kBracket, a->type, 1, {a});
  if (Length(a) > 0 && Length(b) > 0 && (Length(a) + 1) * (Length(b) + 1) > kMaxMonomials + 1) {
    a = Bracket(graph, a);
    b = Bracket(graph, b);
  }
  Polynomial left;
  Polynomial right;
  left.Add(graph, a, 1);
  right.Add(graph, b, 1);
  Polynomial product{left.constant * right.constant};
  const auto scale = [&](const Polynomial& scaled, const Polynomial& by) {
    // A sum has no constant to multiply by, whereas the constant 0 must keep what is unstable.
    if (by.constant == 0 && !by.monomials.empty()) return;
    for (const Monomial& each : scaled.monomials)
      product.monomials.push_back({each.product, each.coefficient * by.constant});
  };
  scale(left, right);
  scale(right, left);
  for (const Monomial& x : left.monomials) {
    for (const Monomial& y : right.monomials)
      product.monomials.push_back(
          {ProductOf(graph, x.product, y.product), x.coefficient * y.coefficient});
  }
  return TermOf(graph, a->type, product);
}

Term LowBits(Graph& graph, Term term, uint32_t bits) {
  if (!term->is(Kind::kSum) || bits >= term->type->width) return term;
  const uint64_t mask = (uint64_t{1} << bits) - 1;
  Polynomial low;
  low.Add(graph, term, 1);
  low.constant &= mask;
  for (Monomial& each : low.monomials) each.coefficient &= mask;
  return TermOf(graph, term->type, low);
}

Term RebuildPolynomial(Graph& graph, Term term, TermSpan args) {
  if (term->is(Kind::kBracket)) {
    if (term->payload == 0) return Bracket(graph, args[0]);
    return args[0]->is(Kind::kSum) ? graph.Make(Kind::kBracket, term->type, 1, args) : args[0];
  }
  if (term->is(Kind::kProduct)) {
    Term product = args[0];
    for (const Term factor : args.subspan(1)) product = Multiply(graph, product, factor);
    return product;
  }
  Polynomial sum{term->payload};
  for (size_t i = 0; i < args.size(); i += 2) sum.Add(graph, args[i + 1], args[i]->payload);
  return TermOf(graph, term->type, sum);
}

}  // namespace shadercache::prover

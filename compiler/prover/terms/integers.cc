#include "compiler/prover/terms/integers.h"

#include <algorithm>
#include <bit>

#include <spirv/unified1/spirv.hpp>

#include "compiler/prover/terms/operation.h"
#include "compiler/prover/terms/polynomials.h"

namespace shadercache::prover {
namespace {

// A longer operand is not merged with others, or a chain would cost the square of its length.
constexpr size_t kMaxMergedOperands = 12;

bool Is(Term term, uint64_t value) { return term->is(Kind::kConstant) && term->payload == value; }

Term Bitwise(Graph& graph, uint32_t code, TermSpan args);

// A term that agrees with `term` in the bits of `mask`.
Term WithinMask(Graph& graph, Term term, uint64_t mask) {
  if (!IsPlain(term, spv::OpBitwiseOr) && !IsPlain(term, spv::OpBitwiseXor))
    return LowBits(graph, term, std::bit_width(mask));
  const Term last = term->args.back();
  if (!last->is(Kind::kConstant)) return term;
  const uint64_t bits = last->payload & mask;
  Terms args(term->args.begin(), term->args.end());
  args.back() = graph.Constant(term->type, bits == mask ? term->type->mask() : bits);
  const Term masked = Bitwise(graph, term->payload, args);
  return masked == term ? term : WithinMask(graph, masked, mask);
}

// The bits that can be set in a term.
uint64_t PossibleBits(Term term) {
  const Type& type = *term->type;
  if (IsPlain(term, spv::OpShiftRightLogical) && term->args[1]->is(Kind::kConstant) &&
      term->args[1]->payload < type.width)
    return type.mask() >> term->args[1]->payload;
  return type.mask();
}

// The operands of one bitwise operation in order, then their constant if it changes anything.
Term Bitwise(Graph& graph, uint32_t code, TermSpan args) {
  const Budget::Level level(graph.budget);
  const Type* const type = args[0]->type;
  const uint64_t neutral = code == spv::OpBitwiseAnd ? type->mask() : 0;
  uint64_t constant = neutral;
  Terms all;
  for (const Term& arg : args) {
    const bool merges = IsPlain(arg, code) && arg->args.size() <= kMaxMergedOperands;
    for (const Term each : merges ? arg->args : TermSpan(&arg, 1)) {
      if (!each->is(Kind::kConstant)) {
        all.push_back(each);
      } else if (code == spv::OpBitwiseAnd) {
        constant &= each->payload;
      } else {
        constant = code == spv::OpBitwiseOr ? constant | each->payload : constant ^ each->payload;
      }
    }
  }
  std::ranges::sort(all, Older);
  Terms operands;
  for (const Term each : all) {
    if (operands.empty() || operands.back() != each || !graph.IsReliable(each)) {
      operands.push_back(each);
    } else if (code == spv::OpBitwiseXor) {
      operands.pop_back();
    }
  }
  bool absorbs = code == spv::OpBitwiseOr && constant == type->mask();
  if (code == spv::OpBitwiseAnd && constant != neutral) {
    absorbs = constant == 0;
    for (Term& operand : operands) {
      absorbs = absorbs || (PossibleBits(operand) & constant) == 0;
      if (const Term masked = WithinMask(graph, operand, constant); masked != operand) {
        operand = masked;
        operands.push_back(graph.Constant(type, constant));
        return Bitwise(graph, code, operands);
      }
    }
  }
  if (absorbs && std::ranges::all_of(operands, [&](Term each) { return graph.IsReliable(each); }))
    return graph.Constant(type, code == spv::OpBitwiseOr ? constant : 0);
  if (constant != neutral || operands.empty()) operands.push_back(graph.Constant(type, constant));
  return operands.size() == 1 ? operands[0] : graph.Make(Kind::kOperation, type, code, operands);
}

Term Shift(Graph& graph, uint32_t code, Term value, Term count) {
  // A count that is too large may give anything, even of zero.
  if (Is(count, 0) || (Is(value, 0) && graph.is_lenient)) return value;
  if (code != spv::OpShiftLeftLogical || !count->is(Kind::kConstant) ||
      count->payload >= value->type->width)
    return nullptr;
  return Multiply(graph, value, graph.Constant(value->type, uint64_t{1} << count->payload));
}

// Whoever divides answers for the divisor.
Term Divide(Graph& graph, uint32_t code, Term dividend, Term divisor) {
  const bool is_quotient = code == spv::OpUDiv || code == spv::OpSDiv;
  if (Is(divisor, 1) && is_quotient) return dividend;
  // The quotient is rounded towards zero, so a negative divisor only changes its sign.
  const uint64_t negated = -divisor->payload & divisor->type->mask();
  if (code == spv::OpSDiv && divisor->is(Kind::kConstant) && negated > 1 &&
      negated <= divisor->type->mask() >> 1) {
    const Type* const type = dividend->type;
    const Term quotient = Apply(graph, {code}, type, {dividend, graph.Constant(type, negated)});
    return AddMultiple(graph, graph.Constant(type, 0), -1, quotient);
  }
  if (!graph.IsReliable(dividend) || !graph.IsReliable(divisor) || Is(divisor, 0)) return nullptr;
  // The remainder is undefined for a negative operand.
  if ((code == spv::OpSMod || code == spv::OpSRem) && !graph.is_lenient) return nullptr;
  if (Is(divisor, 1) || Is(dividend, 0)) return graph.Constant(dividend->type, 0);
  return dividend == divisor ? graph.Constant(dividend->type, is_quotient) : nullptr;
}

}  // namespace

Term ApplyInteger(Graph& graph, uint32_t code, const Type* type, TermSpan args) {
  const Term a = args.front();
  const Term b = args.back();
  switch (code) {
    case spv::OpIAdd:
      return AddMultiple(graph, a, 1, b);
    case spv::OpISub:
      return AddMultiple(graph, a, -1, b);
    case spv::OpSNegate:
      return AddMultiple(graph, graph.Constant(type, 0), -1, a);
    case spv::OpIMul:
      return Multiply(graph, a, b);
    case spv::OpNot:
      return Bitwise(graph, spv::OpBitwiseXor, Terms{a, graph.Constant(type, -1)});
    case spv::OpBitwiseAnd:
    case spv::OpBitwiseOr:
    case spv::OpBitwiseXor:
      return Bitwise(graph, code, args);
    case spv::OpShiftLeftLogical:
    case spv::OpShiftRightLogical:
    case spv::OpShiftRightArithmetic:
      return Shift(graph, code, a, b);
    case spv::OpUDiv:
    case spv::OpSDiv:
    case spv::OpUMod:
    case spv::OpSMod:
    case spv::OpSRem:
      return Divide(graph, code, a, b);
    case spv::OpIEqual:
      return a == b && graph.IsReliable(a) ? graph.Bool(true) : nullptr;
    case spv::OpULessThan:
    case spv::OpSLessThan: {
      const uint64_t least = code == spv::OpULessThan ? 0 : (a->type->mask() >> 1) + 1;
      const bool never = a == b || Is(b, least) || Is(a, (least - 1) & a->type->mask());
      return never && graph.IsReliable(a) && graph.IsReliable(b) ? graph.Bool(false) : nullptr;
    }
    default:
      return nullptr;
  }
}

}  // namespace shadercache::prover

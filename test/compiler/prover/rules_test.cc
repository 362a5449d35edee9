// Each rule by itself: what it makes of an expression must have that expression's value.

#include <bit>
#include <cmath>
#include <random>

#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/prover/terms/decisions.h"
#include "compiler/prover/terms/operation.h"
#include "compiler/prover/terms/rewriting.h"
#include "test/support/checks.h"

namespace shadercache::prover {
namespace {

using namespace spv;  // NOLINT(google-build-using-namespace)
using Value = std::optional<uint8_t>;

constexpr uint32_t kGlsl = Operation::kGlsl;
constexpr uint32_t kArithmetic[] = {OpIAdd,
                                    OpISub,
                                    OpIMul,
                                    OpUDiv,
                                    OpSDiv,
                                    OpUMod,
                                    OpSRem,
                                    OpSMod,
                                    OpBitwiseAnd,
                                    OpBitwiseOr,
                                    OpBitwiseXor,
                                    OpShiftLeftLogical,
                                    OpShiftRightLogical,
                                    OpShiftRightArithmetic,
                                    kGlsl + GLSLstd450UMin,
                                    kGlsl + GLSLstd450UMax,
                                    kGlsl + GLSLstd450SMin,
                                    kGlsl + GLSLstd450SMax};
constexpr uint32_t kComparisons[] = {OpIEqual,           OpINotEqual,      OpULessThan,
                                     OpULessThanEqual,   OpUGreaterThan,   OpUGreaterThanEqual,
                                     OpSLessThan,        OpSLessThanEqual, OpSGreaterThan,
                                     OpSGreaterThanEqual};
constexpr uint8_t kBoundaries[] = {0, 1, 2, 3, 4, 7, 8, 15, 16, 126, 127, 128, 129, 240, 254, 255};

// SPIR-V's meaning at 8 bits. Empty where that is undefined.
Value Compute(uint32_t code, uint8_t a, uint8_t b) {
  const int x = a < 128 ? a : a - 256;
  const int y = b < 128 ? b : b - 256;
  const bool divides = y != 0 && (x != -128 || y != -1);
  // clang-format off
  switch (code) {
    case OpIAdd: return a + b;
    case OpISub: return a - b;
    case OpIMul: return a * b;
    case OpSNegate: return -a;
    case OpNot: return ~a;
    case OpUDiv: return b == 0 ? Value() : a / b;
    case OpUMod: return b == 0 ? Value() : a % b;
    case OpSDiv: return divides ? Value(x / y) : Value();
    case OpSRem: return divides ? Value(x % y) : Value();
    case OpSMod: return divides ? Value((x % y + y) % y) : Value();
    case OpBitwiseAnd: return a & b;
    case OpBitwiseOr: return a | b;
    case OpBitwiseXor: return a ^ b;
    case OpShiftLeftLogical: return b < 8 ? Value(a << b) : Value();
    case OpShiftRightLogical: return b < 8 ? Value(a >> b) : Value();
    case OpShiftRightArithmetic: return b < 8 ? Value(x >> b) : Value();
    case kGlsl + GLSLstd450UMin: return std::min(a, b);
    case kGlsl + GLSLstd450UMax: return std::max(a, b);
    case kGlsl + GLSLstd450SMin: return std::min(x, y);
    case kGlsl + GLSLstd450SMax: return std::max(x, y);
    case OpIEqual: return a == b;
    case OpINotEqual: return a != b;
    case OpULessThan: return a < b;
    case OpULessThanEqual: return a <= b;
    case OpUGreaterThan: return a > b;
    case OpUGreaterThanEqual: return a >= b;
    case OpSLessThan: return x < y;
    case OpSLessThanEqual: return x <= y;
    case OpSGreaterThan: return x > y;
    case OpSGreaterThanEqual: return x >= y;
    default: throw std::logic_error("no such operation");
  }
  // clang-format on
}

// A symbol's payload is its place among `inputs`.
Value Evaluate(Term term, std::span<const uint8_t> inputs) {
  if (term->is(Kind::kConstant)) return term->payload;
  if (term->is(Kind::kSymbol)) return inputs[term->payload];
  const Value first = Evaluate(term->args[0], inputs);
  if (!first || term->is(Kind::kBracket)) return first;
  if (term->is(Kind::kDecision)) return Evaluate(term->args[*first != 0 ? 1 : 2], inputs);
  Value result = term->is(Kind::kSum) ? term->payload : *first;
  for (size_t i = 1; i < term->args.size() && result; i += term->is(Kind::kSum) ? 2 : 1) {
    const Value next = Evaluate(term->args[i], inputs);
    if (!next) return next;
    result = term->is(Kind::kSum)       ? Value(*result + term->args[i - 1]->payload * *next)
             : term->is(Kind::kProduct) ? Value(*result * *next)
                                        : Compute(term->payload, *result, *next);
  }
  return result;
}

class RulesTest : public ::testing::Test {
 protected:
  Term Byte(uint8_t value) { return graph_.Constant(byte_, value); }
  Term Symbol(const Type* type, uint32_t number) {
    return graph_.Make(Kind::kSymbol, type, number);
  }
  Term Do(uint32_t code, Term a, Term b) {
    const bool compares = std::ranges::count(kComparisons, code) > 0;
    return Apply(graph_, {code}, compares ? catalogue_.boolean() : byte_, {a, b});
  }
  template <typename Range>
  auto Pick(const Range& range) {
    return range[random_() % std::size(range)];
  }

  // A function of six conditions, with `leaves` for its values.
  Term Diagram(const Terms& leaves, int depth = 4) {
    if (depth == 0 || random_() % 6 == 0) return Pick(leaves);
    const Term condition = Symbol(catalogue_.boolean(), random_() % 6);
    graph_.anchor = condition;
    const Term then = Diagram(leaves, depth - 1);
    return Ite(graph_, condition, then, Diagram(leaves, depth - 1));
  }
  static Value At(Term term, int bits) {
    std::array<uint8_t, 6> inputs{};
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = bits >> i & 1;
    return Evaluate(term, inputs);
  }

  Catalogue catalogue_;
  Budget budget_{UINT64_MAX};
  Graph graph_{catalogue_, budget_};
  const Type* const byte_ = catalogue_.Intern({.form = Type::kInteger, .width = 8});
  std::mt19937 random_{1};
};

TEST_F(RulesTest, EachOperationIsRightForEveryByte) {
  graph_.is_lenient = true;
  std::vector<uint32_t> codes(std::begin(kArithmetic), std::end(kArithmetic));
  codes.insert(codes.end(), std::begin(kComparisons), std::end(kComparisons));
  const Term x = Symbol(byte_, 0);
  for (const uint32_t code : codes) {
    for (const uint8_t constant : kBoundaries) {
      for (int value = 0; value < 256; ++value) {
        const uint8_t inputs[] = {static_cast<uint8_t>(value)};
        const auto check = [&](Term term, Value expected) {
          ASSERT_TRUE(!expected || Evaluate(term, inputs) == expected)
              << code << " of " << value << " and " << +constant;
        };
        check(Do(code, x, x), Compute(code, value, value));
        for (const Term operand : {x, Byte(value)}) {
          check(Do(code, operand, Byte(constant)), Compute(code, value, constant));
          check(Do(code, Byte(constant), operand), Compute(code, constant, value));
        }
      }
    }
  }
}

TEST_F(RulesTest, RandomExpressionsKeepTheirValues) {
  constexpr size_t kTrials = 48;
  constexpr uint32_t kCommon[] = {OpIAdd, OpISub, OpIMul, OpBitwiseAnd, OpBitwiseOr, OpBitwiseXor};
  struct Expression {
    Term term;
    std::vector<Value> values;
  };
  size_t compared = 0;
  for (int round = 0; round < 600; ++round) {
    graph_.is_lenient = round % 2 == 0;
    std::array<std::array<uint8_t, 3>, kTrials> inputs{};
    for (auto& trial : inputs) {
      for (uint8_t& each : trial) each = random_() % 2 == 0 ? Pick(kBoundaries) : random_();
    }
    std::vector<Expression> made;
    const auto add = [&](Term term, const auto& value_in) {
      Expression& expression = made.emplace_back(Expression{term});
      for (size_t i = 0; i < kTrials; ++i) {
        const Value expected = expression.values.emplace_back(value_in(i));
        if (!expected) continue;
        ++compared;
        ASSERT_EQ(Evaluate(term, inputs[i]), expected) << "in round " << round;
      }
    };
    for (uint32_t n = 0; n < 3; ++n) {
      add(Symbol(byte_, n), [&](size_t i) { return inputs[i][n]; });
      const uint8_t constant = Pick(kBoundaries);
      add(Byte(constant), [&](size_t) { return constant; });
    }
    for (int step = 0; step < 14; ++step) {
      const Expression a = Pick(made);
      const Expression b = Pick(made);
      const auto result = [&](uint32_t code, size_t i) {
        return a.values[i] && b.values[i] ? Compute(code, *a.values[i], *b.values[i]) : Value();
      };
      if (const uint32_t kind = random_() % 8; kind == 0) {
        const uint32_t code = random_() % 2 == 0 ? OpNot : OpSNegate;
        add(Apply(graph_, {code}, byte_, {a.term}), [&](size_t i) { return result(code, i); });
      } else if (kind <= 2) {
        const uint32_t code = Pick(kComparisons);
        const Expression then = Pick(made);
        const Expression otherwise = Pick(made);
        add(Ite(graph_, Do(code, a.term, b.term), then.term, otherwise.term), [&](size_t i) {
          const bool is_defined = result(code, i) && then.values[i] && otherwise.values[i];
          return !is_defined ? Value() : (*result(code, i) != 0 ? then : otherwise).values[i];
        });
      } else {
        const uint32_t code = kind == 3 ? Pick(kArithmetic) : Pick(kCommon);
        add(Do(code, a.term, b.term), [&](size_t i) { return result(code, i); });
      }
    }
  }
  EXPECT_GT(compared, 400'000);
}

TEST_F(RulesTest, ALongSumKeepsItsValue) {
  std::array<uint8_t, 200> inputs{};
  Term sum = Byte(0);
  uint8_t expected = 0;
  for (uint32_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = random_();
    sum = Do(OpIAdd, Do(OpIMul, Symbol(byte_, i), Byte(6)), Do(OpIAdd, sum, Byte(i)));
    expected += inputs[i] * 6 + i;
    ASSERT_EQ(Evaluate(sum, inputs), expected);
    ASSERT_EQ(Evaluate(Do(OpIMul, sum, sum), inputs), Compute(OpIMul, expected, expected));
  }
}

TEST_F(RulesTest, FloatComparisonsAreRespelledRightForNansToo) {
  const Type* const type = catalogue_.Intern({.form = Type::kFloat, .width = 32});
  const auto holds = [](uint32_t code, float a, float b) {
    const uint32_t number = code - OpFOrdEqual;
    const bool ordered[] = {a == b, a != b, a < b, b < a, a <= b, a >= b};
    return std::isunordered(a, b) ? number % 2 == 1 : ordered[number / 2];
  };
  const auto value_of = [](Term constant) {
    return std::bit_cast<float, uint32_t>(constant->payload);
  };
  constexpr float kFloats[] = {0, -0.0F, 1, -1.5F, 1e-40F, 3e38F, INFINITY, -INFINITY, NAN};
  for (uint32_t code = OpFOrdEqual; code <= OpFUnordGreaterThanEqual; ++code) {
    for (const float a : kFloats) {
      for (const float b : kFloats) {
        const Term first = graph_.Constant(type, std::bit_cast<uint32_t>(a));
        const Term second = graph_.Constant(type, std::bit_cast<uint32_t>(b));
        Term result = Apply(graph_, {code}, catalogue_.boolean(), {first, second});
        if (const Term left = TopCondition(result)) {
          const bool value = holds(left->payload, value_of(left->args[0]), value_of(left->args[1]));
          result = Cofactor(graph_, result, left, value);
        }
        EXPECT_EQ(result, graph_.Bool(holds(code, a, b))) << code << " of " << a << " and " << b;
      }
    }
  }
}

TEST_F(RulesTest, AGuardSimplifiesEqualFunctionsAlikeAndKeepsTheirValues) {
  const Terms leaves = {Byte(1), Byte(2), Byte(3)};
  for (int round = 0; round < 1000; ++round) {
    const Term guard = Diagram({graph_.Bool(true), graph_.Bool(false)});
    if (guard->is(Kind::kConstant)) continue;
    const Term term = Diagram(leaves);
    const Term other = Ite(graph_, guard, term, Diagram(leaves));
    for (const auto simplify : {Constrain, Minimize, Under}) {
      const Term simple = simplify(graph_, term, guard);
      if (simplify != Under) {
        ASSERT_EQ(simple, simplify(graph_, other, guard));
      }
      for (int bits = 0; bits < 64; ++bits)
        ASSERT_TRUE(At(guard, bits) == 0 || At(simple, bits) == At(term, bits));
    }
    const auto [outer, inner] = Factorize(graph_, guard);
    ASSERT_EQ(And(graph_, outer, inner), guard);
    ASSERT_EQ(Join(graph_, {{guard, other}, {Not(graph_, guard), term}}), term);
  }
}

TEST_F(RulesTest, RanksKeepTheirOrderWhenTheyAreRenumbered) {
  Terms nested;
  for (uint32_t i = 0; i < 500; ++i)
    nested.push_back(graph_.anchor = Symbol(catalogue_.boolean(), i));
  graph_.anchor = graph_.Bool(true);
  nested.insert(nested.begin(), Symbol(catalogue_.boolean(), 500));
  nested.push_back(graph_.Undefined(catalogue_.boolean()));
  EXPECT_EQ(std::ranges::adjacent_find(nested, std::less_equal(), &Node::rank), nested.end());
}

}  // namespace
}  // namespace shadercache::prover

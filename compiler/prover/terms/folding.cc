#include "compiler/prover/terms/folding.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.hpp>

#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/operation.h"

namespace shadercache::prover {
namespace {

using Bits = std::optional<uint64_t>;

int64_t Signed(Term constant) {
  const uint32_t unused = 64 - constant->type->width;
  return static_cast<int64_t>(constant->payload << unused) >> unused;
}

Bits FoldSignedDivision(uint32_t code, Term dividend, Term divisor) {
  const int64_t a = Signed(dividend);
  const int64_t b = Signed(divisor);
  const bool overflows = b == -1 && dividend->payload == (dividend->type->mask() >> 1) + 1;
  if (b == 0 || overflows) return std::nullopt;
  if (code == spv::OpSDiv) return a / b;
  const int64_t remainder = a % b;
  const bool takes_other_sign = code == spv::OpSMod && remainder != 0 && (remainder < 0) != (b < 0);
  return takes_other_sign ? remainder + b : remainder;
}

// Sums, products and bitwise operations fold in their normal forms.
Bits FoldInteger(uint32_t code, TermSpan args) {
  const Term last = args.back();
  const uint64_t a = args[0]->payload;
  const uint64_t b = last->payload;
  const uint32_t width = args[0]->type->width;
  constexpr uint32_t kGlsl = Operation::kGlsl;
  switch (code) {
    case spv::OpUConvert:
      return a;
    case spv::OpSConvert:
      return Signed(args[0]);
    case spv::OpUDiv:
      return b == 0 ? Bits() : a / b;
    case spv::OpUMod:
      return b == 0 ? Bits() : a % b;
    case spv::OpSDiv:
    case spv::OpSRem:
    case spv::OpSMod:
      return FoldSignedDivision(code, args[0], last);
    case spv::OpShiftRightLogical:
      return b >= width ? Bits() : a >> b;
    case spv::OpShiftRightArithmetic:
      return b >= width ? Bits() : Signed(args[0]) >> b;
    case spv::OpBitReverse: {
      uint64_t reversed = 0;
      for (uint32_t i = 0; i < width; ++i) reversed = reversed << 1 | (a >> i & 1);
      return reversed;
    }
    case spv::OpIEqual:
      return a == b;
    case spv::OpULessThan:
      return a < b;
    case spv::OpSLessThan:
      return Signed(args[0]) < Signed(last);
    case kGlsl + GLSLstd450UMin:
      return std::min(a, b);
    case kGlsl + GLSLstd450UMax:
      return std::max(a, b);
    case kGlsl + GLSLstd450SMin:
      return std::min(Signed(args[0]), Signed(last));
    case kGlsl + GLSLstd450SMax:
      return std::max(Signed(args[0]), Signed(last));
    case kGlsl + GLSLstd450UClamp:
      return args[1]->payload > b ? Bits() : std::clamp(a, args[1]->payload, b);
    case kGlsl + GLSLstd450SClamp:
      if (Signed(args[1]) > Signed(last)) return std::nullopt;
      return std::clamp(Signed(args[0]), Signed(args[1]), Signed(last));
    default:
      return std::nullopt;
  }
}

// Empty unless it is a constant that is zero or normal. A device may flush a subnormal one, and
// assume that there are no infinities or NaNs.
std::optional<double> ValueOfFloat(Term term) {
  const Type& type = *term->type;
  if (!term->is(Kind::kConstant) || type.form != Type::kFloat || type.detail != 0)
    return std::nullopt;
  const int fraction_bits = type.width == 16 ? 10 : type.width == 32 ? 23 : 52;
  const uint64_t magnitude = term->payload & type.mask() >> 1;
  const double sign = magnitude == term->payload ? 1 : -1;
  if (magnitude == 0) return sign * 0;
  const auto exponent = static_cast<int>(magnitude >> fraction_bits);
  const auto infinite = static_cast<int>(type.mask() >> 1 >> fraction_bits);
  if (exponent == 0 || exponent == infinite) return std::nullopt;
  const uint64_t leading_one = uint64_t{1} << fraction_bits;
  return sign *
         std::ldexp(leading_one | magnitude % leading_one, exponent - infinite / 2 - fraction_bits);
}

// Only what takes no rounding.
Bits FoldFloat(uint32_t code, const Type* type, TermSpan args) {
  const std::optional<double> a = ValueOfFloat(args.front());
  const std::optional<double> b = ValueOfFloat(args.back());
  if (!a || !b) return std::nullopt;
  switch (code) {
    case spv::OpFOrdEqual:
      return *a == *b;
    case spv::OpFOrdNotEqual:
      return *a != *b;
    case spv::OpFOrdLessThan:
      return *a < *b;
    case spv::OpFOrdLessThanEqual:
      return *a <= *b;
    case spv::OpConvertFToS:
    case spv::OpConvertFToU:
      if (*a >= std::ldexp(1, type->width - 1)) return std::nullopt;
      if (*a < (code == spv::OpConvertFToU ? 0 : -std::ldexp(1, type->width - 1)))
        return std::nullopt;
      return static_cast<int64_t>(*a);
    default:
      return std::nullopt;
  }
}

bool IsNumber(const Type* type) {
  return type->form == Type::kInteger || type->form == Type::kFloat;
}

// Lower components hold lower bits.
Term FoldBitcast(Graph& graph, const Type* type, Term value) {
  absl::InlinedVector<uint8_t, 32> bytes;
  for (const Term part : value->is(Kind::kTuple) ? value->args : TermSpan(&value, 1)) {
    if (!part->is(Kind::kConstant) || !IsNumber(part->type) || part->type->width % 8 != 0)
      return nullptr;
    for (uint32_t bit = 0; bit < part->type->width; bit += 8) bytes.push_back(part->payload >> bit);
  }
  const Type* const scalar = type->is_split ? type->Element(0) : type;
  if (!IsNumber(scalar) || scalar->width % 8 != 0) return nullptr;
  const uint32_t size = scalar->width / 8;
  const auto component = [&](uint32_t i) {
    uint64_t bits = 0;
    for (uint32_t byte = size; byte-- > 0;) bits = bits << 8 | bytes.at(i * size + byte);
    return graph.Constant(scalar, bits);
  };
  return type->is_split ? Generate(graph, type, component) : component(0);
}

}  // namespace

Term FoldTrivialProduct(Graph& graph, Term a, Term b) {
  const std::optional<double> x = ValueOfFloat(a);
  const std::optional<double> y = ValueOfFloat(b);
  if (!x || !y) return nullptr;
  const uint64_t magnitude = a->type->mask() >> 1;
  const uint64_t sign = (a->payload ^ b->payload) & ~magnitude;
  if (*x == 0 || *y == 0) return graph.Constant(a->type, sign);
  if (std::abs(*x) != 1 && std::abs(*y) != 1) return nullptr;
  return graph.Constant(a->type, sign | ((std::abs(*x) == 1 ? b : a)->payload & magnitude));
}

Term Fold(Graph& graph, uint32_t code, const Type* type, TermSpan args) {
  if (code == spv::OpBitcast) return FoldBitcast(graph, type, args[0]);
  const auto is_integer = [](Term arg) {
    return arg->is(Kind::kConstant) && arg->type->form == Type::kInteger;
  };
  if (!args[0]->is(Kind::kConstant)) return nullptr;
  // Vulkan leaves the remainder of a negative operand undefined, unless the device has a feature.
  const auto is_negative = [&](Term arg) { return is_integer(arg) && Signed(arg) < 0; };
  if ((code == spv::OpSRem || code == spv::OpSMod) && !graph.is_lenient &&
      std::ranges::any_of(args, is_negative))
    return nullptr;
  const Bits bits =
      std::ranges::all_of(args, is_integer) ? FoldInteger(code, args) : FoldFloat(code, type, args);
  return bits ? graph.Constant(type, *bits) : nullptr;
}

}  // namespace shadercache::prover

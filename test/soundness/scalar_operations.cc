#include "test/soundness/scalar_operations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

#include <spirv/unified1/GLSL.std.450.h>

namespace shadercache::testing {
namespace {

constexpr uint32_t kSign = 0x80000000;

int32_t Signed(uint32_t bits) { return static_cast<int32_t>(bits); }
float Real(uint32_t bits) { return std::bit_cast<float>(bits); }

ScalarResult Of(bool value) { return {value ? 1U : 0U}; }
ScalarResult Of(uint32_t value) { return {value}; }
ScalarResult Of(int32_t value) { return {static_cast<uint32_t>(value)}; }
ScalarResult Of(float value) {
  return {std::isnan(value) ? 0x7fc00000 : std::bit_cast<uint32_t>(value)};
}

ScalarResult UndefinedIf(bool condition, ScalarResult result) {
  return {result.bits, condition ? ScalarResult::kUndefinedValue : result.kind};
}

ScalarResult Divide(spv::Op op, uint32_t a, uint32_t b) {
  const bool is_signed = op != spv::OpUDiv && op != spv::OpUMod;
  if (b == 0 || (is_signed && a == kSign && b == ~0U))
    return {.kind = ScalarResult::kUndefinedBehaviour};
  if (!is_signed) return Of(op == spv::OpUDiv ? a / b : a % b);
  if (op == spv::OpSDiv) return Of(Signed(a) / Signed(b));
  int32_t rest = Signed(a) % Signed(b);
  if (op == spv::OpSMod && rest != 0 && (rest < 0) != (Signed(b) < 0)) rest += Signed(b);
  // Vulkan defines a remainder only of what is not negative.
  return UndefinedIf(((a | b) & kSign) != 0, Of(rest));
}

ScalarResult CompareFloats(spv::Op op, float a, float b) {
  // Each ordered comparison is followed by its unordered one.
  const int position = op - spv::OpFOrdEqual;
  if (std::isnan(a) || std::isnan(b)) return Of(position % 2 == 1);
  const bool results[] = {a == b, a != b, (a < b), (a > b), a <= b, a >= b};
  return Of(results[position / 2]);
}

ScalarResult Least(uint32_t a, uint32_t b) {
  return UndefinedIf(std::isnan(Real(a)) || std::isnan(Real(b)), Of(Real(b) < Real(a) ? b : a));
}

ScalarResult Greatest(uint32_t a, uint32_t b) {
  return UndefinedIf(std::isnan(Real(a)) || std::isnan(Real(b)), Of(Real(a) < Real(b) ? b : a));
}

}  // namespace

ScalarResult ApplyCore(spv::Op op, uint32_t a, uint32_t b) {
  if (op >= spv::OpFOrdEqual && op <= spv::OpFUnordGreaterThanEqual)
    return CompareFloats(op, Real(a), Real(b));
  // clang-format off
  switch (op) {
    case spv::OpBitcast: return Of(a);
    case spv::OpSNegate: return Of(0 - a);
    case spv::OpNot: return Of(~a);
    case spv::OpBitCount: return Of(std::popcount(a));
    case spv::OpIAdd: case spv::OpAtomicIAdd: return Of(a + b);
    case spv::OpISub: case spv::OpAtomicISub: return Of(a - b);
    case spv::OpIMul: return Of(a * b);
    case spv::OpUDiv: case spv::OpUMod: case spv::OpSDiv: case spv::OpSRem: case spv::OpSMod:
      return Divide(op, a, b);
    case spv::OpBitwiseAnd: case spv::OpLogicalAnd: case spv::OpAtomicAnd: return Of(a & b);
    case spv::OpBitwiseOr: case spv::OpLogicalOr: case spv::OpAtomicOr: return Of(a | b);
    case spv::OpBitwiseXor: case spv::OpAtomicXor: return Of(a ^ b);
    case spv::OpAtomicExchange: return Of(b);
    case spv::OpAtomicUMin: return Of(std::min(a, b));
    case spv::OpAtomicUMax: return Of(std::max(a, b));
    case spv::OpAtomicSMin: return Of(std::min(Signed(a), Signed(b)));
    case spv::OpAtomicSMax: return Of(std::max(Signed(a), Signed(b)));
    case spv::OpShiftLeftLogical: return UndefinedIf(b > 31, Of(a << b % 32));
    case spv::OpShiftRightLogical: return UndefinedIf(b > 31, Of(a >> b % 32));
    case spv::OpShiftRightArithmetic: return UndefinedIf(b > 31, Of(Signed(a) >> b % 32));
    case spv::OpLogicalNot: return Of(a == 0);
    case spv::OpIEqual: case spv::OpLogicalEqual: return Of(a == b);
    case spv::OpINotEqual: case spv::OpLogicalNotEqual: return Of(a != b);
    case spv::OpULessThan: return Of(a < b);
    case spv::OpULessThanEqual: return Of(a <= b);
    case spv::OpUGreaterThan: return Of(a > b);
    case spv::OpUGreaterThanEqual: return Of(a >= b);
    case spv::OpSLessThan: return Of(Signed(a) < Signed(b));
    case spv::OpSLessThanEqual: return Of(Signed(a) <= Signed(b));
    case spv::OpSGreaterThan: return Of(Signed(a) > Signed(b));
    case spv::OpSGreaterThanEqual: return Of(Signed(a) >= Signed(b));
    case spv::OpFNegate: return Of(a ^ kSign);
    case spv::OpFAdd: return Of(Real(a) + Real(b));
    case spv::OpFSub: return Of(Real(a) - Real(b));
    case spv::OpFMul: return Of(Real(a) * Real(b));
    case spv::OpConvertSToF: return Of(static_cast<float>(Signed(a)));
    case spv::OpConvertUToF: return Of(static_cast<float>(a));
    case spv::OpConvertFToS:
      if (std::abs(Real(a)) < 0x1p31F) return Of(static_cast<int32_t>(Real(a)));
      return UndefinedIf(true, Of(kSign));
    default: throw std::runtime_error("the interpreter lacks opcode " + std::to_string(op));
  }
  // clang-format on
}

ScalarResult ApplyExtended(uint32_t function, uint32_t a, uint32_t b, uint32_t c) {
  // clang-format off
  switch (function) {
    case GLSLstd450FAbs: return Of(a & ~kSign);
    case GLSLstd450SAbs: return Of(Signed(a) < 0 ? 0 - a : a);
    case GLSLstd450Floor: return Of(std::floor(Real(a)));
    case GLSLstd450Ceil: return Of(std::ceil(Real(a)));
    case GLSLstd450Trunc: return Of(std::trunc(Real(a)));
    case GLSLstd450FMin: return Least(a, b);
    case GLSLstd450FMax: return Greatest(a, b);
    case GLSLstd450UMin: return Of(std::min(a, b));
    case GLSLstd450UMax: return Of(std::max(a, b));
    case GLSLstd450SMin: return Of(std::min(Signed(a), Signed(b)));
    case GLSLstd450SMax: return Of(std::max(Signed(a), Signed(b)));
    case GLSLstd450UClamp: return UndefinedIf(b > c, Of(std::min(std::max(a, b), c)));
    case GLSLstd450FClamp:
      return UndefinedIf(std::isnan(Real(a)) || !(Real(b) <= Real(c)), Least(Greatest(a, b).bits, c));
    default: throw std::runtime_error("the interpreter lacks function " + std::to_string(function));
  }
  // clang-format on
}

}  // namespace shadercache::testing

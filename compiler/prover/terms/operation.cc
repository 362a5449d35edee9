#include "compiler/prover/terms/operation.h"

#include <algorithm>
#include <optional>

#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.hpp>

#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/decisions.h"
#include "compiler/prover/terms/folding.h"
#include "compiler/prover/terms/integers.h"
#include "compiler/prover/terms/precision.h"

namespace shadercache::prover {
namespace {

// A comparison, spelled with the few that terms use.
struct Comparison {
  spv::Op op;
  bool swapped = false;
  bool negated = false;
};

// An unordered comparison is the negation of an ordered one, never the same as one.
std::optional<Comparison> Respell(uint32_t code) {
  using namespace spv;  // NOLINT(google-build-using-namespace)
  // clang-format off
  switch (code) {
    case OpINotEqual:              return {{OpIEqual, false, true}};
    case OpUGreaterThan:           return {{OpULessThan, true, false}};
    case OpUGreaterThanEqual:      return {{OpULessThan, false, true}};
    case OpULessThanEqual:         return {{OpULessThan, true, true}};
    case OpSGreaterThan:           return {{OpSLessThan, true, false}};
    case OpSGreaterThanEqual:      return {{OpSLessThan, false, true}};
    case OpSLessThanEqual:         return {{OpSLessThan, true, true}};
    case OpFOrdGreaterThan:        return {{OpFOrdLessThan, true, false}};
    case OpFOrdGreaterThanEqual:   return {{OpFOrdLessThanEqual, true, false}};
    case OpFUnordEqual:            return {{OpFOrdNotEqual, false, true}};
    case OpFUnordNotEqual:         return {{OpFOrdEqual, false, true}};
    case OpFUnordLessThan:         return {{OpFOrdLessThanEqual, true, true}};
    case OpFUnordLessThanEqual:    return {{OpFOrdLessThan, true, true}};
    case OpFUnordGreaterThan:      return {{OpFOrdLessThanEqual, false, true}};
    case OpFUnordGreaterThanEqual: return {{OpFOrdLessThan, false, true}};
    case OpLogicalNotEqual:        return {{OpLogicalEqual, false, true}};
    default:                       return std::nullopt;
  }
  // clang-format on
}

bool IsCommutativeCode(uint32_t code) {
  switch (code) {
    case spv::OpIAdd:
    case spv::OpIMul:
    case spv::OpIEqual:
    case spv::OpBitwiseAnd:
    case spv::OpBitwiseOr:
    case spv::OpBitwiseXor:
    case spv::OpFAdd:
    case spv::OpFMul:
    case spv::OpDot:
    case spv::OpIAddCarry:
    case spv::OpUMulExtended:
    case spv::OpSMulExtended:
    case spv::OpFOrdEqual:
    case spv::OpFOrdNotEqual:
    case spv::OpLogicalAnd:
    case spv::OpLogicalOr:
    case spv::OpLogicalEqual:
    case Operation::kGlsl + GLSLstd450UMin:
    case Operation::kGlsl + GLSLstd450UMax:
    case Operation::kGlsl + GLSLstd450SMin:
    case Operation::kGlsl + GLSLstd450SMax:
      return true;
    default:
      return false;
  }
}

Term ApplyLogical(Graph& graph, uint32_t code, TermSpan args) {
  if (code == spv::OpLogicalNot) return Not(graph, args[0]);
  if (code != spv::OpLogicalAnd && code != spv::OpLogicalOr && code != spv::OpLogicalEqual)
    return nullptr;
  const Term neutral = graph.Bool(code != spv::OpLogicalOr);
  if (args[0] == neutral) return args[1];
  if (args[1] == neutral) return args[0];
  if (!graph.is_lenient && (args[0]->is_tainted || args[1]->is_tainted)) return nullptr;
  if (code == spv::OpLogicalAnd) return And(graph, args[0], args[1]);
  if (code == spv::OpLogicalOr) return Or(graph, args[0], args[1]);
  return Ite(graph, args[0], args[1], Not(graph, args[1]));
}

// Takes the operation into a choice among constants, if its other operands are constants too. That
// is how a switch on a flag becomes the conditions that set the flag.
Term Distribute(Graph& graph, Operation operation, const Type* type, TermSpan args) {
  const auto is_variable = [](Term arg) { return !arg->is(Kind::kConstant); };
  const auto found = std::ranges::find_if(args, is_variable);
  if (found == args.end() || !(*found)->is(Kind::kDecision) ||
      (*found)->type->form == Type::kBool || TopCondition(*found)->is_tainted ||
      std::any_of(found + 1, args.end(), is_variable) || !IsSmallChoice(*found))
    return nullptr;
  const Node& choice = **found;
  Terms copy(args.begin(), args.end());
  const auto with = [&](Term value) {
    copy[found - args.begin()] = value;
    return Apply(graph, operation, type, copy);
  };
  const Term then = with(choice[1]);
  return Choose(graph, choice[0], then, with(choice[2]));
}

// Whether the result can be undefined though the operands are not.
bool MayBeUndefined(uint32_t code, TermSpan args) {
  switch (code) {
    case spv::OpShiftLeftLogical:
    case spv::OpShiftRightLogical:
    case spv::OpShiftRightArithmetic:
      return !args[1]->is(Kind::kConstant) || args[1]->payload >= args[0]->type->width;
    case spv::OpSRem:
    case spv::OpSMod:
    case spv::OpConvertFToS:
    case spv::OpConvertFToU:
    case spv::OpBitFieldInsert:
    case spv::OpBitFieldSExtract:
    case spv::OpBitFieldUExtract:
      return true;
    default:
      return false;
  }
}

Term ApplyPlain(Graph& graph, uint32_t code, const Type* type, TermSpan args) {
  if (args.empty()) return nullptr;
  if (const Term folded = Fold(graph, code, type, args)) return folded;
  if (code == spv::OpBitcast) {
    if (args[0]->type == type) return args[0];
    if (IsPlain(args[0], spv::OpBitcast)) return Apply(graph, {code}, type, args[0]->args);
  }
  if (args[0]->type->form == Type::kBool) return ApplyLogical(graph, code, args);
  return args[0]->type->form == Type::kInteger ? ApplyInteger(graph, code, type, args) : nullptr;
}

}  // namespace

Term Apply(Graph& graph, Operation operation, const Type* type, TermSpan args) {
  if (const std::optional<Comparison> comparison = Respell(operation.code)) {
    operation.code = comparison->op;
    const Term result =
        Apply(graph, operation, type, {args[comparison->swapped], args[!comparison->swapped]});
    return comparison->negated ? Not(graph, result) : result;
  }
  Terms operands(args.begin(), args.end());
  if (operation.is_relaxed()) {
    for (Term& operand : operands) operand = WithoutRelaxing(graph, operand, operation.precision);
  }
  if (const Term result = Distribute(graph, operation, type, operands)) return result;
  if (operation.code == spv::OpFMul && !operation.is_relaxed()) {
    if (const Term product = FoldTrivialProduct(graph, operands[0], operands[1])) return product;
  }
  if (operation.detail == 0 && !operation.is_relaxed()) {
    if (const Term result = ApplyPlain(graph, operation.code, type, operands)) return result;
  } else if (operation.detail == 0 && std::ranges::all_of(operands, FitsRelaxedPrecision)) {
    const Term result = ApplyPlain(graph, operation.code, type, operands);
    if (result != nullptr && FitsRelaxedPrecision(result)) return result;
  }
  if (IsCommutativeCode(operation.code)) std::ranges::sort(operands, Older);
  return operation.is_relaxed() || MayBeUndefined(operation.code, operands)
             ? graph.MakeUnstable(Kind::kOperation, type, operation.payload(), operands)
             : graph.Make(Kind::kOperation, type, operation.payload(), operands);
}

bool IsCommutative(Term term) {
  return term->is(Kind::kProduct) ||
         (term->is(Kind::kOperation) && IsCommutativeCode(Operation::Of(term).code));
}

}  // namespace shadercache::prover

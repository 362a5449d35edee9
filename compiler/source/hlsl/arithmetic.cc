#include "compiler/source/hlsl/arithmetic.h"

#include <cstdlib>
#include <limits>

#include <absl/strings/str_cat.h>

namespace shadercache::source::hlsl {
namespace {

// glslang wraps a literal over 31 bits round to a negative int. DXC does that only beside an int.
void RewriteLargeLiteral(Tokens& tokens, const Expressions& expressions, size_t at) {
  const std::string text(tokens[at]);
  char* end = nullptr;
  const uint64_t value = std::strtoull(text.c_str(), &end, 0);
  if (*end != '\0' || value <= std::numeric_limits<int32_t>::max()) return;
  if (tokens[at - 1] == "-" && !expressions.IsBinary(at - 1)) return;
  const auto is_operator = [&](size_t i) {
    return tokens.Is(i, {"+", "-", "*", "/", "%", "&", "|", "^", "<", ">", "<=", ">=", "==", "!="});
  };
  Type other;
  if (is_operator(at - 1)) {
    other = expressions.TypeOf(expressions.Before(at - 1));
  } else if (is_operator(at + 1)) {
    other = expressions.TypeOf(expressions.After(at + 1));
  }
  if (other.scalar != Type::kSigned || other.is_constant) tokens.Replace(at, text + "u");
}

// glslang converts the right side to the left's type first, so that `count *= 0.5` gives 0.
void RewriteCompoundAssignment(Tokens& tokens, const Expressions& expressions, size_t at) {
  const Range left = expressions.Before(at);
  const Range right{at + 1, tokens.Until(at, {",", ";"})};
  const Type target = expressions.TypeOf(left);
  const Type::Scalar value = expressions.TypeOf(right).scalar;
  if (!target.is_integer() || value == target.scalar || tokens.Holds(left, {"++", "--", "="}))
    return;
  if (value != Type::kFloat && tokens.Is(at, {"+=", "-=", "*="}) && value != Type::kUnknown) return;
  std::string text = "=";
  for (size_t i = left.begin; i < left.end; ++i) absl::StrAppend(&text, " ", tokens.Printed(i));
  tokens.Replace(at, absl::StrCat(text, " ", std::string(tokens[at].substr(0, 1)), " ("));
  tokens.Prepend(right.end, ")");
}

// Of constants, glslang's % on floats gives the left one, and == on vectors a single bool.
void RewriteOperator(Tokens& tokens, const Expressions& expressions, size_t at) {
  const Range operand = expressions.After(at);
  const Type right = expressions.TypeOf(operand);
  const Type left = expressions.TypeOf(expressions.Before(at));
  if (!left.is_constant || !right.is_constant) return;
  if (tokens[at] == "%" ? left.scalar == Type::kFloat || right.scalar == Type::kFloat
                        : left.shape != Type::kScalar || right.shape != Type::kScalar)
    PreventFolding(tokens, operand);
}

// glslang puts a constant scalar only on a matrix's diagonal.
void RewriteMatrixCast(Tokens& tokens, const Expressions& expressions, size_t at) {
  const Range operand = expressions.After(tokens.Partner(at));
  const Type type = expressions.TypeOf(operand);
  if (!type.is_constant || type.shape != Type::kScalar || tokens.Text(operand) == "0") return;
  tokens.Prepend(operand.begin, "(float)");
  PreventFolding(tokens, operand);
}

}  // namespace

void PreventFolding(Tokens& tokens, Range operand) {
  tokens.Prepend(operand.begin, "(0,");
  tokens.Prepend(operand.end, ")");
}

void RewriteArithmetic(Tokens& tokens, const Expressions& expressions) {
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens.Is(at, {"+=", "-=", "*=", "/=", "%="})) {
      RewriteCompoundAssignment(tokens, expressions, at);
    } else if (tokens.Is(at, {"%", "==", "!="})) {
      RewriteOperator(tokens, expressions, at);
    } else if (expressions.Cast(at).value_or(Type{}).is_matrix()) {
      RewriteMatrixCast(tokens, expressions, at);
    } else if (!tokens.IsIdentifier(at)) {
      RewriteLargeLiteral(tokens, expressions, at);
    }
  }
}

}  // namespace shadercache::source::hlsl

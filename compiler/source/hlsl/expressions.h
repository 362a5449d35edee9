#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "compiler/source/hlsl/tokens.h"

namespace shadercache::source::hlsl {

/// As much of a type as the tokens tell.
struct Type {
  enum Scalar { kUnknown, kUnsigned, kSigned, kFloat };
  enum Shape { kScalar, kVector, kMatrix };

  Scalar scalar = kUnknown;
  Shape shape = kScalar;
  /// How many subscripts lead to a value of that shape, in an array or a buffer.
  int subscripts = 0;
  /// Whether glslang may know the value, and so fold it.
  bool is_constant = false;

  bool is_matrix() const { return shape == kMatrix && subscripts == 0; }
  bool is_integer() const { return scalar == kSigned || scalar == kUnsigned; }
};

/// Finds operands and their types. glslang's own tree is in no public header, so this goes by the
/// nearest declaration of each name.
class Expressions {
 public:
  /// `tokens` must outlive it.
  explicit Expressions(const Tokens& tokens);

  /// Whether the operator at `at` has an operand before it.
  bool IsBinary(size_t at) const;
  /// The unary expression that follows, or comes before, the token at `at`.
  Range After(size_t at) const;
  Range Before(size_t at) const;
  /// The type that the cast which starts at `at` names, if there is one.
  std::optional<Type> Cast(size_t at) const;
  Type TypeOf(Range expression) const { return TypeOf(expression, 0); }

 private:
  std::optional<Type> Named(size_t at) const;
  void NoteDeclarators(size_t type_at);
  Type Declared(size_t at) const;
  Type TypeOf(Range expression, int depth) const;
  Type TypeOfOperand(Range operand, int depth) const;
  Type TypeOfCall(size_t name, int depth) const;

  const Tokens& tokens_;
  std::map<std::string_view, Type> typedefs_;
  // By name, and then by place.
  std::map<std::string_view, std::map<size_t, Type>> declared_;
};

}  // namespace shadercache::source::hlsl

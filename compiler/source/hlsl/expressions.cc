#include "compiler/source/hlsl/expressions.h"

#include <absl/strings/ascii.h>

namespace shadercache::source::hlsl {
namespace {

constexpr int kMaxExpressionDepth = 32;

std::optional<Type> BuiltInType(std::string_view word) {
  constexpr std::pair<std::string_view, Type::Scalar> kScalars[] = {
      {"float", Type::kFloat},      {"half", Type::kFloat},       {"double", Type::kFloat},
      {"min16float", Type::kFloat}, {"min10float", Type::kFloat}, {"int", Type::kSigned},
      {"min16int", Type::kSigned},  {"min12int", Type::kSigned},  {"bool", Type::kSigned},
      {"uint", Type::kUnsigned},    {"dword", Type::kUnsigned},   {"min16uint", Type::kUnsigned},
      {"uint64_t", Type::kUnsigned}};
  if (word == "vector") return Type{Type::kFloat, Type::kVector};
  if (word == "matrix") return Type{Type::kFloat, Type::kMatrix};
  for (const auto& [name, scalar] : kScalars) {
    if (!word.starts_with(name)) continue;
    const std::string_view size = word.substr(name.size());
    if (size.empty()) return Type{scalar};
    if (!absl::ascii_isdigit(size[0])) continue;
    if (size.size() == 1) return Type{scalar, Type::kVector};
    if (size.size() == 3 && size[1] == 'x') return Type{scalar, Type::kMatrix};
  }
  return std::nullopt;
}

bool IsNumber(std::string_view text) {
  return !text.empty() && (absl::ascii_isdigit(text[0]) || (text[0] == '.' && text.size() > 1));
}

Type TypeOfNumber(std::string_view text) {
  const auto has = [&](const char* any) { return text.find_first_of(any) != text.npos; };
  const Type::Scalar scalar = has(".eE") && !has("xX") ? Type::kFloat
                              : has("uU")              ? Type::kUnsigned
                                                       : Type::kSigned;
  return {.scalar = scalar, .is_constant = true};
}

// What arithmetic on the two gives.
Type Common(const Type& a, const Type& b) {
  const auto rank = [](Type::Scalar scalar) {
    constexpr int kRanks[] = {2, 1, 0, 3};
    return kRanks[scalar];
  };
  return {.scalar = rank(a.scalar) > rank(b.scalar) ? a.scalar : b.scalar,
          .shape = std::max(a.shape, b.shape),
          .is_constant = a.is_constant && b.is_constant};
}

}  // namespace

Expressions::Expressions(const Tokens& tokens) : tokens_(tokens) {
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens.IsIdentifier(at) && !tokens.Is(at, {"return", "else", "case", "do"}))
      NoteDeclarators(at);
  }
}

std::optional<Type> Expressions::Named(size_t at) const {
  const auto alias = typedefs_.find(tokens_[at]);
  return alias != typedefs_.end() ? alias->second : BuiltInType(tokens_[at]);
}

void Expressions::NoteDeclarators(size_t type_at) {
  constexpr size_t kLongestArguments = 12;
  const std::optional<Type> named = Named(type_at);
  Type type = named.value_or(Type{});
  size_t name = type_at + 1;
  if (const std::optional<Type> element = Named(name + 1); element && tokens_[name] == "<") {
    type = {element->scalar, named ? named->shape : element->shape, named ? 0 : 1};
    name = tokens_.Find({name, name + kLongestArguments}, {">"}) + 1;
  }
  bool is_typedef = false;
  for (size_t at = type_at - 1; tokens_.IsIdentifier(at); --at) {
    type.is_constant = type.is_constant || tokens_[at] == "const";
    is_typedef = is_typedef || tokens_[at] == "typedef";
  }
  while (tokens_.IsIdentifier(name) && !tokens_.IsIdentifier(name + 1) &&
         tokens_[name + 1] != "<") {
    Type own = type;
    for (size_t at = name + 1; tokens_[at] == "["; at = tokens_.Partner(at) + 1) ++own.subscripts;
    (is_typedef ? typedefs_[tokens_[name]] : declared_[tokens_[name]][name]) = own;
    name = tokens_.Until(name, {",", ";", "("});
    if (tokens_[name] == "(" && tokens_[name - 2] != tokens_[type_at])
      name = tokens_.Until(name, {",", ";"});
    if (tokens_[name++] != ",") return;
  }
}

Type Expressions::Declared(size_t at) const {
  const auto found = declared_.find(tokens_[at]);
  if (found == declared_.end()) return {};
  const auto later = found->second.upper_bound(at);
  return later == found->second.begin() ? later->second : std::prev(later)->second;
}

std::optional<Type> Expressions::Cast(size_t at) const {
  if (tokens_[at] != "(" || !tokens_.Is(at + 2, {")", "<"})) return std::nullopt;
  return Named(at + 1);
}

bool Expressions::IsBinary(size_t at) const {
  if (tokens_[at - 1] == ")") return !Cast(tokens_.Partner(at - 1));
  return tokens_.Is(at - 1, {"]", "++", "--"}) || IsNumber(tokens_[at - 1]) ||
         (tokens_.IsIdentifier(at - 1) && !tokens_.Is(at - 1, {"return", "case"}));
}

Range Expressions::After(size_t at) const {
  size_t end = at + 1;
  while (tokens_.Is(end, {"-", "+", "!", "~", "++", "--"}) || Cast(end))
    end = tokens_.Partner(end) + 1;
  end = std::max(end, tokens_.Partner(end)) + 1;
  while (tokens_.Is(end, {".", "::", "(", "[", "++", "--"}))
    end = tokens_.Is(end, {".", "::"}) ? end + 2 : tokens_.Partner(end) + 1;
  return {at + 1, std::min(end, tokens_.size())};
}

Range Expressions::Before(size_t at) const {
  const auto is_value = [&](size_t i) {
    return tokens_.IsIdentifier(i) && !tokens_.Is(i, {"return", "else", "do", "case"});
  };
  size_t begin = at;
  while (begin > 0) {
    begin = std::min(begin - 1, tokens_.Partner(begin - 1));
    if (tokens_.Is(begin - 1, {".", "::"})) {
      --begin;
    } else if (!tokens_.Is(begin, {"[", "++", "--"}) &&
               (tokens_[begin] != "(" || !is_value(begin - 1))) {
      break;
    }
  }
  while (tokens_[begin - 1] == ")" && Cast(tokens_.Partner(begin - 1)))
    begin = tokens_.Partner(begin - 1);
  return {begin, at};
}

Type Expressions::TypeOf(Range expression, int depth) const {
  if (depth > kMaxExpressionDepth || expression.begin >= expression.end) return {};
  Range operand = After(expression.begin - 1);
  Type type = TypeOfOperand(operand, depth);
  while (operand.end + 1 < expression.end) {
    const bool follows_condition = tokens_[operand.end] == "?";
    operand = After(operand.end);
    const Type next = TypeOfOperand(operand, depth);
    type = follows_condition ? next : Common(type, next);
  }
  return type;
}

Type Expressions::TypeOfOperand(Range operand, int depth) const {
  size_t at = operand.begin;
  while (tokens_.Is(at, {"-", "+", "!", "~", "++", "--"})) ++at;
  if (std::optional<Type> cast = Cast(at)) {
    cast->is_constant = TypeOf({tokens_.Partner(at) + 1, operand.end}, depth + 1).is_constant;
    return *cast;
  }
  Type type;
  for (; at < operand.end; at = std::max(at, tokens_.Partner(at)) + 1) {
    const bool is_selected = tokens_[at - 1] == "." && at > operand.begin;
    if (IsNumber(tokens_[at])) {
      type = TypeOfNumber(tokens_[at]);
    } else if (tokens_.Is(at, {"true", "false"})) {
      type = {.scalar = Type::kSigned, .is_constant = true};
    } else if (tokens_.IsIdentifier(at) && tokens_[at + 1] == "(") {
      type = is_selected ? Declared(at) : TypeOfCall(at, depth);
      ++at;
    } else if (tokens_[at] == "(") {
      type = TypeOf({at + 1, tokens_.Partner(at)}, depth + 1);
    } else if (tokens_[at] == "[" && type.subscripts > 0) {
      --type.subscripts;
    } else if (tokens_[at] == "[") {
      type.shape = type.shape == Type::kMatrix ? Type::kVector : Type::kScalar;
    } else if (is_selected && type.scalar != Type::kUnknown) {
      type.shape = tokens_[at].size() == 1 ? Type::kScalar : Type::kVector;
    } else if (tokens_.IsIdentifier(at)) {
      const bool is_in_constant = is_selected && type.is_constant;
      type = Declared(at);
      type.is_constant = type.is_constant || is_in_constant;
    }
  }
  return type;
}

Type Expressions::TypeOfCall(size_t name, int depth) const {
  if (declared_.contains(tokens_[name])) return Declared(name);
  Type common{.scalar = Type::kSigned, .is_constant = true};
  Type::Shape least = Type::kMatrix;
  for (size_t at = name + 1; at < tokens_.Partner(name + 1);) {
    const size_t end = tokens_.Until(at + 1, {","});
    const Type argument = TypeOf({at + 1, end}, depth + 1);
    common = Common(common, argument);
    if (argument.shape != Type::kScalar) least = std::min(least, argument.shape);
    at = end;
  }
  if (const std::optional<Type> made = Named(name))
    return {made->scalar, made->shape, 0, common.is_constant};
  if (tokens_[name] == "mul") common.shape = std::min(common.shape, least);
  if (tokens_.Is(name, {"determinant", "dot", "length", "distance", "any", "all"}))
    common.shape = Type::kScalar;
  // Only these are sure to give an integer for integers.
  if (common.is_integer() && !tokens_.Is(name, {"abs", "min", "max", "clamp", "dot", "mad", "mul"}))
    common.scalar = Type::kUnknown;
  if (tokens_[name] == "asint") common.scalar = Type::kSigned;
  if (tokens_[name] == "asuint") common.scalar = Type::kUnsigned;
  return common;
}

}  // namespace shadercache::source::hlsl

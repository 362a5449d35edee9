#include "compiler/source/hlsl/intrinsics.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "compiler/source/hlsl/arithmetic.h"

namespace shadercache::source::hlsl {
namespace {

constexpr char kOwnPrefix[] = "shadercache_";

struct Overload {
  std::string_view intrinsic;
  // With @ for the function's name, and # for the size of a vector or nothing.
  const char* definition;
};

constexpr Overload kOverloads[] = {
    {"sign", "int# @(float# x) { return (int#)sign(x); }"},
    {"sign", "int# @(double# x) { return (int#)(x > 0) - (int#)(x < 0); }"},
    {"sign", "int# @(int# x) { return sign(x); }"},
    {"sign", "int# @(uint# x) { return (int#)(x != 0); }"},
    {"round", "float# @(float# x) { return round(x); }"},
    {"countbits", "uint# @(uint# x) { return countbits(x); }"},
    {"firstbitlow", "uint# @(uint# x) { return firstbitlow(x); }"},
    {"firstbithigh", "uint# @(uint# x) { return firstbithigh(x); }"},
    {"firstbithigh", "uint# @(int# x) { return (uint#)firstbithigh(x); }"},
};

std::string DefinitionsOf(const std::set<std::string_view>& intrinsics) {
  std::string text;
  for (const auto& [intrinsic, definition] : kOverloads) {
    if (!intrinsics.contains(intrinsic)) continue;
    const std::string name = kOwnPrefix + std::string(intrinsic);
    for (const char* size : {"", "2", "3", "4"})
      absl::StrAppend(&text, absl::StrReplaceAll(definition, {{"@", name}, {"#", size}}), " ");
  }
  return text;
}

// When a sole argument that is a call must be converted, glslang chooses the overload by that
// call's own arguments. A product is safe from that.
void ShieldIntegerArgument(Tokens& tokens, const Expressions& expressions, size_t open) {
  const size_t close = tokens.Partner(open);
  if (tokens[close - 1] != ")" || !expressions.TypeOf({open + 1, close}).is_integer()) return;
  tokens.Prepend(open + 1, "(");
  tokens.Prepend(close, ") * 1");
}

}  // namespace

std::string RewriteIntrinsics(Tokens& tokens, const Outline& outline,
                              const Expressions& expressions) {
  std::set<std::string_view> replaced;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at + 1] != "(" || tokens[at - 1] == "." ||
        outline.Find(Declaration::kFunction, tokens[at]) != nullptr)
      continue;
    const auto is_constant = [&] {
      return expressions.TypeOf(expressions.After(at - 1)).is_constant;
    };
    // The module's own rounding is mended, so only that of constants needs a function.
    const bool can_stay = tokens[at] == "round" && !is_constant();
    if (!can_stay && std::ranges::count(kOverloads, tokens[at], &Overload::intrinsic) > 0) {
      replaced.insert(tokens[at]);
      tokens.Replace(at, kOwnPrefix + std::string(tokens[at]));
    } else if (tokens.Is(at, {"fmod", "dot", "any", "all"}) && is_constant()) {
      PreventFolding(tokens, {at + 2, tokens.Until(at + 2, {","})});
    } else if (tokens.Is(at,
                         {"acos",      "asin",    "atan",  "ceil",   "cos",   "cosh",     "ddx",
                          "ddy",       "degrees", "exp",   "exp2",   "floor", "frac",     "fwidth",
                          "isfinite",  "isinf",   "isnan", "length", "log",   "log10",    "log2",
                          "normalize", "radians", "rcp",   "round",  "rsqrt", "saturate", "sin",
                          "sinh",      "sqrt",    "tan",   "tanh",   "trunc"})) {
      ShieldIntegerArgument(tokens, expressions, at + 1);
    }
  }
  return DefinitionsOf(replaced);
}

}  // namespace shadercache::source::hlsl

#include "compiler/source/hlsl/side_effects.h"

#include "compiler/source/refusal.h"

namespace shadercache::source::hlsl {
namespace {

class SideEffects {
 public:
  SideEffects(const Tokens& tokens, const Outline& outline,
              const std::vector<const Declaration*>& functions)
      : tokens_(tokens), outline_(outline) {
    for (bool grew = true; grew;) {
      grew = false;
      for (const Declaration* function : functions) {
        if (!impure_.contains(function->name) && IsImpure(*function))
          grew = impure_.insert(function->name).second;
      }
    }
    for (size_t at = 0; at < tokens.size(); ++at)
      before_.push_back(before_.back() + (Assigns(at) || CallsImpure(at) || FillsArgument(at)));
  }

  bool In(Range range) const { return before_[range.end] > before_[range.begin]; }

 private:
  bool Assigns(size_t at) const {
    return tokens_.Is(
        at, {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"});
  }

  bool FillsArgument(size_t at) const {
    return tokens_[at + 1] == "(" && tokens_.Is(at, {"modf", "frexp", "sincos", "GetDimensions"});
  }

  bool CallsImpure(size_t at) const {
    if (tokens_[at + 1] != "(") return false;
    return impure_.contains(tokens_[at]) || tokens_[at].starts_with("Interlocked") ||
           tokens_.Is(at, {"clip", "printf", "Append", "Consume", "IncrementCounter", "Store",
                           "DecrementCounter", "RestartStrip", "Store2", "Store3", "Store4"});
  }

  // The variable that the assignment at `at` changes a part of.
  std::string_view Target(size_t at) const {
    if (tokens_.Is(at, {"++", "--"}) && tokens_.IsIdentifier(at + 1)) return tokens_[at + 1];
    for (--at; tokens_[at] == "]" || tokens_[at - 1] == ".";)
      at = tokens_[at] == "]" ? std::min(tokens_.Partner(at), at) - 1 : at - 2;
    return tokens_[at];
  }

  bool OutlivesCall(std::string_view name, const Declaration& function) const {
    return name == "this" || outline_.IsWritable(name, function);
  }

  bool IsImpure(const Declaration& function) const {
    bool takes_writable = false;
    for (size_t at = function.suffix.begin; at < function.suffix.end; ++at) {
      if (tokens_.Is(at, {"out", "inout"})) return true;
      takes_writable = takes_writable || tokens_[at].starts_with("RW");
    }
    for (size_t at = function.body.begin; at < function.body.end; ++at) {
      if (tokens_[at] == "discard" || CallsImpure(at)) return true;
      if (tokens_[at] == "static" && tokens_[at + 1] != "const") return true;
      if (!Assigns(at)) continue;
      if (OutlivesCall(Target(at), function) || (takes_writable && tokens_[at - 1] == "]"))
        return true;
    }
    return false;
  }

  const Tokens& tokens_;
  const Outline& outline_;
  std::set<std::string_view> impure_;
  // How many tokens with a side effect come before each.
  std::vector<size_t> before_ = {0};
};

// What the operator or intrinsic at `at` would not evaluate exactly once.
Range DoubtfulOperands(const Tokens& tokens, size_t at) {
  if (tokens[at] == "?") return {at, tokens.Until(at, {",", ";"})};
  if (tokens.Is(at, {"&&", "||"})) return {at, tokens.Until(at + 1, {",", ";", "?", ":", "||"})};
  if (tokens.Is(at, {"dst", "lit", "sincos", "f16tof32", "f32tof16"}) && tokens[at + 1] == "(")
    return {at + 1, tokens.Partner(at + 1)};
  return {};
}

}  // namespace

absl::Status CheckSideEffects(const Tokens& tokens, const Outline& outline,
                              const std::vector<const Declaration*>& functions) {
  const SideEffects effects(tokens, outline, functions);
  for (const Declaration* function : functions) {
    for (size_t at = function->body.begin; at < function->body.end; ++at) {
      if (!effects.In(DoubtfulOperands(tokens, at))) continue;
      const std::string name(tokens[at] == "?" ? "?:" : tokens[at]);
      return RefuseFeature(tokens.IsIdentifier(at)
                               ? "a side effect in an argument of " + name
                               : "short-circuiting " + name + " over an operand with a side effect",
                           tokens.Place(at));
    }
  }
  return absl::OkStatus();
}

}  // namespace shadercache::source::hlsl

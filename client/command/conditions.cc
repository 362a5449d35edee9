#include "client/command/conditions.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>

#include <absl/strings/ascii.h>

namespace shadercache::command {
namespace {

// Empty if it is not known.
using Number = std::optional<int64_t>;

constexpr int kMaxExpansionDepth = 32;
constexpr size_t kMaxExpandedTokens = 1024;
// Stands for a value that is not known. The tokens of a source never hold a space.
constexpr char kUnknownToken[] = " ";

// From the loosest to the tightest.
constexpr std::array<std::array<std::string_view, 4>, 10> kBinaryOperators = {
    {{"||"},
     {"&&"},
     {"|"},
     {"^"},
     {"&"},
     {"==", "!="},
     {"<", ">", "<=", ">="},
     {"<<", ">>"},
     {"+", "-"},
     {"*", "/", "%"}}};

bool IsInName(char c) { return absl::ascii_isalnum(c) || c == '_'; }
bool IsName(const std::string& token) {
  return IsInName(token[0]) && !absl::ascii_isdigit(token[0]);
}

bool MayBePredefined(const std::string& name) {
  return name == "true" || name == "VULKAN" || name.starts_with("__") || name.starts_with("GL_") ||
         name.starts_with("SLANG") || name.starts_with("SPIRV");
}

// glslang computes with 32 bits and DXC with 64, and they differ on negative unsigned values.
Number IfPortable(int64_t value) {
  return value >= 0 && value <= INT32_MAX ? Number(value) : std::nullopt;
}

Number Apply(std::string_view op, Number left, Number right) {
  if (op == "||" && (left.value_or(0) != 0 || right.value_or(0) != 0)) return 1;
  if (op == "&&" && (left == 0 || right == 0)) return 0;
  if (!left || !right) return std::nullopt;
  const int64_t a = *left;
  const int64_t b = *right;
  if (op == "/" || op == "%") return b == 0 ? Number() : op == "/" ? a / b : a % b;
  if (op == "<<" || op == ">>") return b > 31 ? Number() : IfPortable(op == "<<" ? a << b : a >> b);
  const std::pair<std::string_view, int64_t> results[] = {
      {"||", 0},      {"&&", 1},      {"|", a | b}, {"^", a ^ b}, {"&", a & b},
      {"==", a == b}, {"!=", a != b}, {"<", a < b}, {">", a > b}, {"<=", a <= b},
      {">=", a >= b}, {"+", a + b},   {"-", a - b}, {"*", a * b}};
  return IfPortable(
      std::ranges::find_if(results, [&](auto each) { return each.first == op; })->second);
}

// Of tokens that hold no name.
class Expression {
 public:
  explicit Expression(std::span<const std::string> tokens) : rest_(tokens) {}

  Number Value() {
    const Number value = Binary(0);
    return is_malformed_ || !rest_.empty() ? std::nullopt : value;
  }

 private:
  bool Take(std::string_view token) {
    const bool is_next = !rest_.empty() && rest_.front() == token;
    if (is_next) rest_ = rest_.subspan(1);
    return is_next;
  }

  Number Binary(size_t level) {
    if (level == kBinaryOperators.size()) return Unary();
    Number value = Binary(level + 1);
    for (;;) {
      const auto& operators = kBinaryOperators[level];
      const auto* const op = std::ranges::find_if(operators, [&](auto each) { return Take(each); });
      if (op == operators.end()) return value;
      value = Apply(*op, value, Binary(level + 1));
    }
  }

  Number Unary() {
    if (Take("!")) return Apply("==", Unary(), 0);
    if (Take("-")) return Apply("-", 0, Unary());
    if (Take(kUnknownToken)) return std::nullopt;
    if (Take("(")) {
      const Number value = Binary(0);
      if (!Take(")")) is_malformed_ = true;
      return value;
    }
    if (rest_.empty() || !absl::ascii_isdigit(rest_.front()[0])) {
      is_malformed_ = true;
      return std::nullopt;
    }
    char* end = nullptr;
    const int64_t value = std::strtoll(rest_.front().c_str(), &end, 0);
    rest_ = rest_.subspan(1);
    const bool is_whole = std::string_view(end).find_first_not_of("uUlL") == std::string::npos;
    return is_whole ? IfPortable(value) : std::nullopt;
  }

  std::span<const std::string> rest_;
  bool is_malformed_ = false;
};

}  // namespace

std::vector<std::string> TokensOf(std::string_view text) {
  constexpr std::array<std::string_view, 8> kPairs = {
      "||", "&&", "==", "!=", "<=", ">=", "<<", ">>"};
  std::vector<std::string> tokens;
  while (!text.empty()) {
    size_t length = std::ranges::count(kPairs, text.substr(0, 2)) > 0 ? 2 : 1;
    if (IsInName(text[0])) length = std::ranges::find_if_not(text, IsInName) - text.begin();
    if (text[0] == '"') length = std::min(text.find('"', 1), text.size() - 1) + 1;
    if (!absl::ascii_isspace(text[0])) tokens.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return tokens;
}

void Macros::Define(const std::string& name, std::optional<std::string> body) {
  Set(name, {Truth::kTrue, std::move(body)});
}

void Macros::Undefine(const std::string& name) { Set(name, {Truth::kFalse}); }

void Macros::Forget(const std::string& name) { Set(name, {}); }

void Macros::Set(const std::string& name, Macro macro) {
  const auto [known, is_new] = macros_.try_emplace(name);
  if (is_new || known->second != macro) ++changes_;
  known->second = std::move(macro);
}

Truth Macros::IsDefined(const std::string& name) const {
  if (const auto found = macros_.find(name); found != macros_.end())
    return found->second.is_defined;
  return MayBePredefined(name) ? Truth::kUnknown : Truth::kFalse;
}

std::optional<std::string> Macros::TextOf(std::string name) const {
  for (int depth = 0; depth < kMaxExpansionDepth; ++depth) {
    const auto found = macros_.find(name);
    if (found == macros_.end() || !found->second.body) break;
    name = *found->second.body;
    if (name.empty() || !std::ranges::all_of(name, IsInName)) return name;
  }
  return std::nullopt;
}

// Returns false if not even the shape of the expression is known.
bool Macros::Expand(std::string_view text, int depth, std::vector<std::string>& expanded) const {
  const std::vector<std::string> tokens = TokensOf(text);
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (depth > kMaxExpansionDepth || expanded.size() > kMaxExpandedTokens) return false;
    const std::string& token = tokens[i];
    const auto found = macros_.find(token);
    if (token == "defined") {
      const bool is_bracketed =
          i + 3 < tokens.size() && tokens[i + 1] == "(" && tokens[i + 3] == ")";
      if (i + 1 == tokens.size()) return false;
      const Truth truth = IsDefined(tokens[i + (is_bracketed ? 2 : 1)]);
      expanded.emplace_back(truth == Truth::kUnknown ? kUnknownToken
                            : truth == Truth::kTrue  ? "1"
                                                     : "0");
      i += is_bracketed ? 3 : 1;
    } else if (!IsName(token)) {
      expanded.push_back(token);
    } else if (IsDefined(token) == Truth::kFalse) {
      expanded.emplace_back("0");
    } else if (found == macros_.end()) {
      // A compiler's own macros are single numbers.
      expanded.emplace_back(kUnknownToken);
    } else if (!found->second.body || !Expand(*found->second.body, depth + 1, expanded)) {
      return false;
    }
  }
  return true;
}

Truth Macros::Evaluate(std::string_view expression) const {
  std::vector<std::string> tokens;
  const Number value = Expand(expression, 0, tokens) ? Expression(tokens).Value() : std::nullopt;
  return !value ? Truth::kUnknown : *value != 0 ? Truth::kTrue : Truth::kFalse;
}

}  // namespace shadercache::command

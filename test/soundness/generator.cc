#include "test/soundness/generator.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/verifier/trials/random.h"

// A program grows from patterns, in which these stand for further text:
//   $t  something from the table of letter t
//   @t  a variable of type t that is in scope
//   !t  a new variable of type t, in scope from the next statement on
//   #   the counter of the pattern's loop, which only the pattern itself changes
//   ?   a helper function
//   %   the value that a return needs, if any
//   {}  a block, and {*} a loop's body
// The types are u, i, f and b for scalars, v for uvec4, a for uint[4], s for a structure, t for
// an array in workgroup memory and n for a loop's counter.

namespace shadercache::testing {
namespace {

using Patterns = std::vector<std::string_view>;

constexpr char kDeclarations[] = R"(#extension GL_EXT_control_flow_attributes : require
layout(constant_id = 0) const uint kNumber = 2u;
layout(constant_id = 1) const bool kFlag = true;
layout(binding = 0) readonly buffer Src { uint u[8]; float f[4]; uvec4 v; } src;
layout(binding = 1) buffer One { uint u[8]; float f[4]; uvec4 v; } one;
layout(binding = 2) buffer Two { uint u[8]; float f[4]; uvec4 v; } two;
layout(binding = 3) volatile buffer Port { uint u[16]; } port;
struct S { uint n; int pair[2]; uvec4 v; };
)";

// The first pattern of each table needs no variable and ends the growth.
const std::map<char, Patterns>& Tables() {
  // clang-format off
  static const auto* const tables = new std::map<char, Patterns>{
      {'c', {"1u", "0u", "2u", "3u"}},
      {'k', {"$c", "$c", "4u", "5u", "7u", "8u", "31u", "255u", "0x7fffffffu", "0x80000000u",
             "0xffffffffu"}},
      {'x', {"$c", "$c", "($u & 3u)", "($u % 4u)", "min($u, 3u)", "(@u & 3u)"}},
      {'n', {"$c", "3u", "4u", "($u & 3u)", "(src.u[$c] & 3u)", "(kNumber & 3u)"}},
      {'u', {"src.u[$c]", "@u", "@u", "@u", "@u", "@u", "@n", "@n", "$k", "$k", "$U", "$U",
             "src.u[$x + 4u]", "kNumber", "(kNumber + $c)", "($u + $u)", "($u + $k)", "($u - $u)",
             "($u * $u)", "($u * $k)", "($u & $u)", "($u | $u)", "($u ^ $u)", "(~$u)", "(-$u)",
             "($u << $c)", "($u >> $c)", "($u >> ($u & 31u))", "($u / ($u | 1u))",
             "($u / ($c + 1u))", "($u % ($c + 1u))", "min($u, $u)", "max($u, $u)",
             "clamp($u, 1u, 6u)", "uint($i)", "uint($b)", "($b ? $u : $u)", "($b ? $k : $k)",
             "mix($u, $u, $b)", "$v.z", "$v[$x]", "floatBitsToUint($f)", "uint(bitCount($u))",
             "?($u, @u)", "@u++"}},
      {'U', {"one.u[$c]", "@u", "@u", "@u", "@u", "@u", "@u", "@a[$x]", "@a[$x]", "@v.y", "@v[$x]",
             "@s.n", "@s.v[$x]", "one.u[$x]", "two.u[$x]", "two.u[$c]", "one.v.x", "@t[$x]"}},
      {'i', {"int(src.u[$c])", "@i", "@i", "@i", "@s.pair[$x & 1u]", "int($k)", "int($u)", "($i + $i)",
             "($i - $i)", "($i * $i)", "(-$i)", "($i >> $c)", "($i / int($c + 2u))",
             "($i / (-2))", "(($i & 63) % 5)", "abs($i)", "min($i, $i)", "max($i, $i)",
             "($b ? $i : $i)", "int(clamp($f, -9.0, 9.0))"}},
      {'r', {"1.0", "0.0", "(-0.0)", "2.0", "0.5", "(-1.0)", "3.0"}},
      {'f', {"src.f[$c]", "@f", "@f", "@f", "$r", "$F", "($f + $f)", "($f - $f)", "($f * $f)",
             "($f + $r)", "($f * $r)", "(-$f)", "abs($f)", "floor($f)", "min($f, $f)",
             "max($f, $f)", "float($i % 64)", "float($u & 255u)", "($b ? $f : $f)"}},
      {'F', {"one.f[$c]", "@f", "@f", "two.f[$x]"}},
      {'b', {"(src.u[$c] < $k)", "@b", "@b", "kFlag", "($u < $u)", "($u <= $k)", "($u > $k)",
             "($u >= $u)", "($u == $k)", "($u != $u)", "(@n == $c)", "(@u < $k)", "(($u & 1u) == 0u)",
             "($i < $i)", "($i >= 0)", "($i <= int($k))", "($f < $f)", "($f >= $r)", "($f == $f)",
             "($f != $r)", "(!$b)", "($b && $b)", "($b || $b)", "($b != $b)",
             "any(lessThan($v, $v))", "all(equal($v.xy, $v.yx))"}},
      {'v', {"src.v", "@v", "@v", "@v", "@s.v", "one.v", "uvec4($u)", "uvec4($u, $k, $u, $k)",
             "uvec4($v.xy, $v.zx)", "$v.wzyx", "($v + $v)", "($v * $u)", "($v & $v)", "max($v, $v)",
             "mix($v, $v, lessThan($v, $v))", "($b ? $v : $v)"}},
      {'a', {"uint[4]($u, $k, $k, $u)", "@a", "uint[4]($k, $k, $k, $k)"}},
      {'s', {"S($u, int[2]($i, 1), $v)", "@s"}},
      {'D', {"uint !u = $u;", "uint !u = $u;", "uint !u = $k;", "int !i = $i;", "float !f = $f;",
             "bool !b = $b;", "uvec4 !v = $v;", "uint !a[4] = $a;", "S !s = $s;", "$E"}},
      {'E', {"uint !u = $k;", "uint !u;", "uint !a[4];", "uvec4 !v;", "S !s;"}},
      // What may follow a condition.
      {'J', {"$U = $u;", "break;", "break;", "continue;", "continue;", "return%;", "discard;"}},
      {'S', {"$U = $u;", "$U = $u;", "$U += $u;", "@u = $u;", "@u += $u;", "@u ^= $u;", "$D", "$D",
             "@i = $i;", "@s.pair[$x & 1u] = $i;", "$F = $f;", "@f += $f;", "@b = $b;", "@v = $v;",
             "@v.zx = $v.xy;", "two.v = $v;", "@a = $a;", "@s = $s;", "$U = ?($u, $U);",
             "?($u, @u);", "$A", "if ($b) $J", "if ($b) $J", "if ($b) { $U = $u; $J }",
             "{ uint d = @u; @u = @u; @u = d; }", "@u += @n;", "$G", "$C", "$C", "$C", "$C", "$C",
             "$L", "$L", "$L", "$L", "$L", "$L", "$L"}},
      {'A', {"$U = atomicAdd(one.u[$x], $u);", "atomicMax(two.u[$c], $u);",
             "@u = atomicExchange(one.u[$c], $u);", "@u += atomicCompSwap(two.u[$c], $k, $u);",
             "@u += port.u[$c];", "port.u[$c] = $u;", "@t[$x] = $u; barrier(); $U = @t[$x];"}},
      // What is defined only because of its condition.
      {'G', {"{ uint d = $u; if (d != 0u) $U = $u / d; }", "{ uint d = $u; if (d < 4u) $U = @a[d]; }",
             "{ uint d = $u; if (d < 8u) two.u[d] = $u; }", "{ uint d = $u; if (d < 32u) @u <<= d; }",
             "{ uint d = $u; if (d < 8u && one.u[d] > $k) $J }"}},
      {'C', {"if ($b) {}", "if ($b) {} else {}", "if ($b) {} else {}",
             "if ($b) {} else if ($b) {} else {}",
             "switch ($u & 3u) { case 0u: {} case 1u: {} break; default: {} break; }",
             "switch ($u) { case 1u: case 4u: {} break; case 2u: {} case 0u: {} break; }",
             "switch ($i) { default: {} break; case -1: {} if ($b) break; case 3: {} break; }"}},
      {'L', {"for (uint # = 0u; # < $n; ++#) {*}", "for (uint # = 0u; # < $n; ++#) {*}",
             "[[unroll]] for (uint # = 0u; # < 3u; ++#) {*}",
             "[[unroll]] for (uint # = 1u; # <= 4u; # += 2u) {*}",
             "for (uint # = $n; # != 0u; --#) {*}", "for (uint # = 0u; # < 5u && $b; ++#, @u += #) {*}",
             "{ uint # = 0u; do {*} while (++# < $n); }",
             "{ uint # = 0u; while (true) { if (#++ >= $n) break; {*} } }",
             "{ uint # = 0u; do {*} while (false); }"}}};
  // clang-format on
  return *tables;
}

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(verifier::Random(seed).Bits()) {
    // Each program does without some patterns, so that the others meet more often.
    for (const auto& [letter, patterns] : Tables()) {
      for (const std::string_view pattern : patterns) {
        if (tables_[letter].empty() || random_.Below(3) != 0) tables_[letter].push_back(pattern);
      }
    }
  }

  Program Run() {
    is_fragment_ = random_.Below(4) == 0;
    text_ = kDeclarations;
    if (is_fragment_) {
      Expand("layout(location = 0) out uvec4 !v;\n");
    } else {
      text_ += "layout(local_size_x = 1) in;\n";
      if (random_.Below(4) == 0) Expand("shared uint !t[4];\n");
    }
    if (random_.Below(3) == 0) Expand("uint !u = $k;\n");
    if (random_.Below(6) == 0) Expand("uint !a[4] = uint[4]($k, $k, $k, $k);\n");
    for (const uint32_t count = random_.Below(3); helpers_ < count; ++helpers_) AddHelper();
    AddMain();
    return {is_fragment_ ? "frag" : "comp", text_};
  }

 private:
  struct Variable {
    char type;
    std::string name;
  };

  static constexpr int kMaxExpressionDepth = 3;
  static constexpr int kMaxBlockDepth = 3;

  void AddHelper() {
    const size_t globals = scope_.size();
    in_helper_ = true;
    statements_left_ = 1 + random_.Below(4);
    text_ += "uint Helper" + std::to_string(helpers_);
    Expand(random_.Below(6) == 0 ? "(uint !u, out uint !u) {\n" : "(uint !u, inout uint !u) {\n");
    while (statements_left_ > 0) AddStatement();
    Expand("return $u;\n}\n");
    scope_.resize(globals);
  }

  void AddMain() {
    in_helper_ = false;
    statements_left_ = 2 + random_.Below(10);
    text_ += "void main() {\n";
    if (is_fragment_ && random_.Below(4) != 0) text_ += scope_.front().name + " = src.v;\n";
    Expand("uint !u = $u;\n");
    for (uint32_t left = random_.Below(4); left > 0; --left) Expand("$D\n");
    while (statements_left_ > 0) AddStatement();
    // Most of what was computed must show, or every mutant would be right.
    static const auto* const shown =
        new std::map<char, std::string>{{'u', "two.u[7] += @;"},
                                        {'i', "two.u[6] += @;"},
                                        {'f', "two.f[3] = @;"},
                                        {'v', "two.v += @;"},
                                        {'b', "two.u[5] += uint(@);"},
                                        {'a', "two.u[4] += @[src.u[7] & 3u];"},
                                        {'s', "two.v += @.v + @.n + @.pair[1];"}};
    for (const Variable& variable : scope_) {
      if (!shown->contains(variable.type) || random_.Below(8) == 0) continue;
      for (const char letter : shown->at(variable.type))
        text_ += letter == '@' ? variable.name : std::string(1, letter);
      text_ += '\n';
    }
    text_ += "}\n";
  }

  void AddStatement() {
    --statements_left_;
    const size_t start = text_.size();
    const size_t variables = scope_.size();
    // Jumps out of a loop would be rare otherwise.
    Expand(!InScope('n').empty() && random_.Below(6) == 0 ? "if ($b) $J\n" : "$S\n");
    // A prover shares what looks alike, and must stop when a mutation changes one of the two.
    if (scope_.size() == variables && random_.Below(8) == 0) text_ += text_.substr(start);
  }

  void AddBlock(const std::string& counter) {
    const size_t outer = scope_.size();
    const int depth = std::exchange(expression_depth_, 0);
    if (!counter.empty()) scope_.push_back({'n', counter});
    ++block_depth_;
    text_ += "{\n";
    for (uint32_t left = 1 + random_.Below(3); left > 0; --left) {
      AddStatement();
      if (statements_left_ <= 0) break;
    }
    text_ += "}";
    --block_depth_;
    expression_depth_ = depth;
    scope_.resize(outer);
  }

  std::vector<std::string> InScope(char type) const {
    std::vector<std::string> names;
    for (const Variable& variable : scope_) {
      if (variable.type == type) names.push_back(variable.name);
    }
    return names;
  }

  bool Fits(std::string_view pattern) const {
    const auto has = [&](std::string_view part) { return pattern.find(part) != pattern.npos; };
    if ((pattern == "break;" || pattern == "continue;") && InScope('n').empty()) return false;
    if ((has("discard") && !is_fragment_) || (has("?(") && helpers_ == 0)) return false;
    if ((has("$C") || has("$L")) && (block_depth_ >= kMaxBlockDepth || statements_left_ <= 0))
      return false;
    for (size_t at = pattern.find('@'); at != pattern.npos; at = pattern.find('@', at + 1)) {
      if (InScope(pattern[at + 1]).empty()) return false;
    }
    return true;
  }

  void ExpandFrom(char letter) {
    const Patterns& table = tables_.at(letter);
    const bool is_expression = std::string_view("uifbvas").find(letter) != std::string_view::npos;
    const bool must_end = is_expression && expression_depth_ + static_cast<int>(random_.Below(2)) >=
                                               kMaxExpressionDepth - 1;
    std::string_view pattern = table.front();
    for (int attempt = 0; attempt < 12; ++attempt) {
      const std::string_view other = random_.Pick(table);
      if (!Fits(other) || (must_end && other.size() > 2)) continue;
      pattern = other;
      break;
    }
    if (expression_depth_ > kMaxExpressionDepth && is_expression) pattern = table.front();
    expression_depth_ += is_expression ? 1 : 0;
    Expand(pattern);
    expression_depth_ -= is_expression ? 1 : 0;
  }

  void Expand(std::string_view pattern) {
    const std::string counter = "n" + std::to_string(block_depth_);
    std::vector<Variable> declared;
    for (size_t at = 0; at < pattern.size(); ++at) {
      const std::string_view rest = pattern.substr(at);
      const bool names_type = rest.size() > 1 && std::islower(rest[1]) != 0;
      if (rest[0] == '$') {
        ExpandFrom(pattern[++at]);
      } else if (rest[0] == '@') {
        text_ += random_.Pick(InScope(pattern[++at]));
      } else if (rest[0] == '!' && names_type) {
        const char type = pattern[++at];
        text_ += declared.emplace_back(Variable{type, type + std::to_string(variables_++)}).name;
      } else if (rest[0] == '#') {
        text_ += counter;
      } else if (rest.starts_with("?(")) {
        text_ += "Helper" + std::to_string(random_.Below(helpers_));
      } else if (rest.starts_with("%;")) {
        if (in_helper_) Expand(" $u");
      } else if (rest.starts_with("{}") || rest.starts_with("{*}")) {
        AddBlock(rest[1] == '*' ? counter : "");
        at += rest.find('}');
      } else {
        text_ += rest[0];
      }
    }
    scope_.insert(scope_.end(), declared.begin(), declared.end());
  }

  verifier::Random random_;
  std::map<char, Patterns> tables_;
  std::string text_;
  std::vector<Variable> scope_;
  bool is_fragment_ = false;
  bool in_helper_ = false;
  uint32_t helpers_ = 0;
  int variables_ = 0;
  int statements_left_ = 0;
  int block_depth_ = 0;
  int expression_depth_ = 0;
};

}  // namespace

Program Generate(uint64_t seed) { return Generator(seed).Run(); }

}  // namespace shadercache::testing

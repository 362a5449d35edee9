#include "test/support/passes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <map>

#include "test/support/checks.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

std::string Condition() { return absl::StrCat("(x >> ", Below(6), " & 1u) == 0u"); }

std::string Statements(int depth, bool in_loop, const std::function<std::string()>& leaf) {
  const auto inner = [&](bool loop) { return "{ " + Statements(depth - 1, loop, leaf) + "} "; };
  const std::string counter = absl::StrCat("i", depth);
  std::string text;
  for (size_t count = 1 + Below(2); count > 0; --count) {
    const size_t kind = depth == 0 ? 0 : Below(8);
    // One by one, since the order of a sum's operands is open.
    const std::string condition = Condition();
    const std::string first = kind < 2 ? leaf() : inner(in_loop || kind >= 5);
    const std::string second = kind == 3 || kind == 4 ? inner(in_loop) : "";
    const std::string choices[] = {
        first,
        in_loop ? absl::StrCat("if (", condition, ") { ", first,
                               Below(2) == 0 ? " break; }" : " continue; }")
                : first,
        absl::StrCat("if (", condition, ") ", first),
        absl::StrCat("if (", condition, ") ", first, "else ", second),
        absl::StrCat("switch (x & 3u) { case 0: ", first,
                     "break; case 1: x += 3u; default: ", second, "}"),
        absl::StrCat("for (uint ", counter, " = 0; ", counter, " < 2u + (x & 1u); ++", counter,
                     ") ", first),
        // Constructs in the loop's condition and in its continue block.
        absl::StrCat("for (uint ", counter, " = 0; ", counter, " < 3u && (x++ & 7u) != 0u; ",
                     counter, " += ", condition, " ? ++x & 1u | 1u : 2u) ", first),
        absl::StrCat("{ uint ", counter, " = 0; do ", first, "while (++", counter, " < 2u); }")};
    text += choices[kind] + "\n";
  }
  return text;
}

}  // namespace

std::string Tidied(const std::string& assembly) {
  std::map<std::string, size_t> numbers;
  std::string text;
  for (const absl::string_view line : absl::StrSplit(assembly, '\n', absl::SkipWhitespace())) {
    std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
    for (std::string& word : words) {
      if (word.size() < 2 || word[0] != '%' || !absl::ascii_isdigit(word[1])) continue;
      word = absl::StrCat("%", numbers.try_emplace(word, numbers.size() + 1).first->second);
    }
    absl::StrAppend(&text, absl::StrJoin(words, " "), "\n");
  }
  return text;
}

std::string CodeOf(const spirv::Module& module) {
  const std::string text = Disassemble(Serialize(module));
  return Tidied(text.substr(text.rfind('\n', text.find(" = OpFunction "))));
}

std::string Complaint(const spirv::Module& module) {
  return std::string(MakeLibraryToolchain()
                         ->Validate(Serialize(module), {TargetEnv::kVulkan13, BlockLayout::kScalar})
                         .message());
}

spirv::Module After(const Passes& passes, const std::string& module) {
  return ModuleOf(MakeLibraryToolchain()->Optimise(module, TargetEnv::kVulkan13, passes).value());
}

spirv::Module InSsaForm(const std::string& module) {
  return After({"ssa-rewrite", "eliminate-dead-code-aggressive"}, module);
}

std::string NestedStatements(int depth, const std::function<std::string()>& leaf) {
  return Statements(depth, false, leaf);
}

}  // namespace shadercache::testing

#include "compiler/spirv/legality.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "base/spirv_legality.h"

namespace shadercache::spirv {

IdSet HandleTypes(const Module& module) {
  LegalityChecker checker;
  for (const Instruction& global : module.globals)
    checker.Check(global.op, global.type, global.id, global.operands);
  return checker.handle_types();
}

std::optional<std::string> FindIllegality(const Index& index) {
  LegalityChecker checker;
  std::optional<std::string> found;
  const auto inspect = [&](const Instruction& instruction) {
    if (found) return;
    const char* const misuse =
        checker.Check(instruction.op, instruction.type, instruction.id, instruction.operands);
    if (misuse == nullptr) return;
    const std::string name = index.Name(instruction.id);
    found = absl::StrCat("a texture, sampler or buffer is ", misuse, " (%",
                         name.empty() ? absl::StrCat(instruction.id) : name, ")");
  };
  std::ranges::for_each(index.module().globals, inspect);
  for (const Function& function : index.module().functions) inspect(function.header.front());
  ForEachInBlocks(index.module(), inspect);
  return found;
}

}  // namespace shadercache::spirv

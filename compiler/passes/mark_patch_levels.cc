#include "compiler/passes/mark_patch_levels.h"

#include "compiler/spirv/builder.h"
#include "compiler/spirv/index.h"

namespace shadercache::passes {

bool MarkPatchLevels(spirv::Module& module) {
  const spirv::Index index(module);
  std::vector<spirv::Id> unmarked;
  for (const spirv::Instruction& global : module.globals) {
    const std::optional<uint32_t> built_in = index.Decoration(global.id, spv::DecorationBuiltIn);
    const bool is_level =
        built_in == spv::BuiltInTessLevelOuter || built_in == spv::BuiltInTessLevelInner;
    if (is_level && !index.Has(global.id, spv::DecorationPatch)) unmarked.push_back(global.id);
  }
  spirv::Builder builder(module);
  for (const spirv::Id variable : unmarked) builder.Decorate(variable, spv::DecorationPatch);
  return !unmarked.empty();
}

}  // namespace shadercache::passes

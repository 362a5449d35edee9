#include "compiler/passes/hide_source_language.h"

namespace shadercache::passes {

bool HideSourceLanguage(spirv::Module& module) {
  bool changed = false;
  for (spirv::Instruction& global : module.globals) {
    if (global.op == spv::OpSource && global[0] > spv::SourceLanguageSYCL) {
      global.operands[0] = spv::SourceLanguageUnknown;
      changed = true;
    }
  }
  return changed;
}

}  // namespace shadercache::passes

// All that reads a module before a validator has seen it.

#include <cstdlib>

#include "compiler/passes/hide_source_language.h"
#include "compiler/passes/mark_patch_levels.h"
#include "compiler/passes/raise_version.h"
#include "compiler/passes/repair_phis.h"
#include "compiler/passes/strip_local_layouts.h"
#include "compiler/passes/trim_capabilities.h"
#include "compiler/spirv/legality.h"
#include "compiler/spirv/parse.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace passes = shadercache::passes;
  namespace spirv = shadercache::spirv;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  absl::StatusOr<spirv::Module> module = spirv::Parse(bytes);
  if (!module.ok()) return 0;
  const bool is_little_endian = bytes.front() == '\x03';
  if (is_little_endian && Serialize(*module) != bytes) std::abort();

  passes::TrimCapabilities(*module);
  passes::StripLocalLayouts(*module);
  FindIllegality(spirv::Index(*module));
  passes::HideSourceLanguage(*module);
  if (const auto need = passes::FindVersionNeed(*module)) {
    passes::RaiseVersion(*module, need->version);
    passes::StripLocalLayouts(*module);
  }
  passes::RepairPhis(*module).IgnoreError();
  passes::MarkPatchLevels(*module);
  FindIllegality(spirv::Index(*module));
  return 0;
}

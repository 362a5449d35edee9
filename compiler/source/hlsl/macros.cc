#include "compiler/source/hlsl/macros.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

namespace shadercache::source::hlsl {

std::vector<std::string> PredefinedMacros(const FrontEndOptions& options, uint32_t stage,
                                          uint32_t spirv_version) {
  struct Kind {
    const char* name;
    int number;
    uint32_t stage;
  };
  constexpr int kLibrary = 6;
  constexpr Kind kKinds[] = {
      {"PIXEL", 0, 16},         {"VERTEX", 1, 1},  {"GEOMETRY", 2, 8},
      {"HULL", 3, 2},           {"DOMAIN", 4, 4},  {"COMPUTE", 5, 32},
      {"LIBRARY", kLibrary, 0}, {"MESH", 13, 128}, {"AMPLIFICATION", 14, 64}};
  const auto* target = std::ranges::find(kKinds, stage, &Kind::stage);
  std::vector<std::string> macros = {
      "__hlsl_dx_compiler=1",
      "__HLSL_VERSION=2021",
      "__spirv__=1",
      "__SHADER_TARGET_MAJOR=6",
      "__SHADER_TARGET_MINOR=0",
      absl::StrCat("__SHADER_TARGET_STAGE=",
                   target == std::end(kKinds) ? kLibrary : target->number),
      absl::StrCat("__SPIRV_MAJOR_VERSION__=", spirv_version >> 16),
      absl::StrCat("__SPIRV_MINOR_VERSION__=", spirv_version >> 8 & 0xff)};
  for (const Kind& kind : kKinds)
    macros.push_back(absl::StrCat("__SHADER_STAGE_", kind.name, "=", kind.number));
  if (options.Has(SourceFlag::kHlsl16BitTypes)) macros.emplace_back("__HLSL_ENABLE_16_BIT=1");
  std::erase_if(macros, [&](const std::string& macro) {
    const std::string lead = macro.substr(0, macro.find('=') + 1);
    return std::ranges::any_of(options.defines,
                               [&](const std::string& own) { return own.starts_with(lead); });
  });
  return macros;
}

}  // namespace shadercache::source::hlsl

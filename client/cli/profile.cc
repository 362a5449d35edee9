#include "client/cli/profile.h"

#include <algorithm>

#include "client/cli/text.h"

namespace shadercache::cli {
namespace {

shc_bindless_guard Describe(const BindlessGuard& guard) {
  return {sizeof(shc_bindless_guard), guard.table.set,        guard.table.binding,
          guard.metadata.set,         guard.metadata.binding, guard.default_types.data(),
          guard.default_types.size()};
}

uint64_t FlagsOf(const Arguments& arguments) {
  const Options& options = arguments.settings.options;
  const std::pair<bool, uint64_t> choices[] = {
      {options.strip, SHC_PROFILE_STRIP},
      {options.drop_unused_bindings, SHC_PROFILE_DROP_UNUSED_BINDINGS},
      {options.clamp_fetch, SHC_PROFILE_CLAMP_FETCH},
      {options.hoist_samples, SHC_PROFILE_HOIST_SAMPLES},
      {options.front_end.to_spirv, SHC_PROFILE_TO_SPIRV},
      {arguments.settings.traffic == v1::TRAFFIC_FARM, SHC_PROFILE_FARM},
      // The reflection tells whether any shader had the guarded table.
      {!options.guard_bindless.empty(), SHC_PROFILE_WITH_REFLECTION},
      {arguments.details, SHC_PROFILE_WITH_REFLECTION | SHC_PROFILE_WITH_REPORT}};
  uint64_t flags = 0;
  for (const auto& [chosen, flag] : choices) flags |= chosen ? flag : 0;
  return flags;
}

}  // namespace

shc::Profile MakeProfile(const Arguments& arguments) {
  const RequestSettings& settings = arguments.settings;
  const Options& options = settings.options;
  const std::vector<const char*> passes = Pointers(options.passes);
  const std::vector<const char*> skip_passes = Pointers(options.skip_passes);
  std::vector<shc_bindless_guard> guards(options.guard_bindless.size());
  std::ranges::transform(options.guard_bindless, guards.begin(), Describe);
  const FrontEndOptions& front_end = options.front_end;
  const std::vector<const char*> defines = Pointers(front_end.defines);
  uint64_t source_flags = 0;
  for (const SourceFlag flag : front_end.flags) source_flags |= 1U << static_cast<int>(flag);
  std::vector<shc_binding_base> bases;
  bases.reserve(front_end.binding_bases.size());
  for (const auto& [kind, stage, base] : front_end.binding_bases)
    bases.push_back({sizeof(shc_binding_base), static_cast<shc_resource_kind>(kind), stage, base});
  std::vector<shc_register_binding> registers;
  registers.reserve(front_end.register_bindings.size());
  for (const auto& [stage, name, set, binding] : front_end.register_bindings)
    registers.push_back({sizeof(shc_register_binding), name.c_str(), stage, set, binding});
  return shc::MakeProfile({.struct_size = sizeof(shc_profile_desc),
                           .level = static_cast<shc_level>(options.level),
                           .target_env = static_cast<shc_target_env>(options.target_env),
                           .block_layout = static_cast<shc_block_layout>(options.block_layout),
                           .verify = static_cast<shc_verify>(settings.verify),
                           .flags = FlagsOf(arguments),
                           .passes = passes.data(),
                           .pass_count = passes.size(),
                           .skip_passes = skip_passes.data(),
                           .skip_pass_count = skip_passes.size(),
                           .guards = guards.data(),
                           .guard_count = guards.size(),
                           .toolchain = settings.toolchain.c_str(),
                           .project = settings.project.c_str(),
                           .defines = defines.data(),
                           .define_count = defines.size(),
                           .entry_point = front_end.entry_point.c_str(),
                           .source_flags = source_flags,
                           .binding_bases = bases.data(),
                           .binding_base_count = bases.size(),
                           .glsl_version = front_end.glsl_version.c_str(),
                           .spirv_version = front_end.spirv_version.c_str(),
                           .register_bindings = registers.data(),
                           .register_binding_count = registers.size()});
}

}  // namespace shadercache::cli

#include "compiler/passes/hide_extensions.h"

#include <algorithm>
#include <string_view>

namespace shadercache::passes {
namespace {

using spirv::Instruction;

constexpr std::string_view kHarmless[] = {
    "SPV_EXT_fragment_shader_interlock",   "SPV_EXT_mesh_shader",
    "SPV_EXT_shader_atomic_float16_add",   "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_subgroup_partitioned", "SPV_KHR_compute_shader_derivatives",
    "SPV_KHR_fragment_shading_rate",       "SPV_KHR_physical_storage_buffer"};

std::vector<Instruction>::iterator FirstExtension(spirv::Module& module) {
  return std::ranges::find_if(module.globals,
                              [](const Instruction& each) { return each.op != spv::OpCapability; });
}

}  // namespace

HiddenExtensions HideExtensions(spirv::Module& module) {
  HiddenExtensions hidden;
  auto at = FirstExtension(module);
  for (size_t place = 0; at != module.globals.end() && at->op == spv::OpExtension; ++place) {
    if (std::ranges::count(kHarmless, at->StringAt(0)) == 0) {
      ++at;
    } else {
      hidden.emplace_back(place, *at);
      at = module.globals.erase(at);
    }
  }
  return hidden;
}

void RestoreExtensions(spirv::Module& module, const HiddenExtensions& hidden) {
  for (const auto& [place, extension] : hidden) {
    // A pass may have removed some of the others.
    auto at = FirstExtension(module);
    for (size_t i = 0; i < place && at != module.globals.end() && at->op == spv::OpExtension; ++i)
      ++at;
    module.globals.insert(at, extension);
  }
}

}  // namespace shadercache::passes

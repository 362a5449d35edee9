#include <algorithm>
#include <set>
#include <span>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "compiler/d3d/newer_vkd3d.h"
#include "compiler/d3d/reflect.h"
#include "compiler/d3d/register_map.h"
#include "compiler/d3d/vkd3d.h"
#include "compiler/d3d/vkd3d_call.h"
#include "compiler/d3d/wave_size.h"
#include "proto/size_limits.h"

// Last, since it defines macros with everyday names.
#include "compiler/d3d/directx.h"

namespace shadercache::d3d {
namespace {

bool IsNewer() {
  unsigned major = 0;
  unsigned minor = 0;
  vkd3d_shader_get_version(&major, &minor);
  return major > 1 || minor >= newer::kMinorVersion;
}

std::vector<vkd3d_shader_compile_option> OptionsFor(uint64_t feature_flags) {
  if (!IsNewer()) return {};
  const bool loads_any_format =
      (feature_flags & D3D_SHADER_REQUIRES_TYPED_UAV_LOAD_ADDITIONAL_FORMATS) != 0;
  return {{newer::kApiVersion, newer::kMinorVersion},
          {newer::kFeatures, newer::kAllFeatures},
          {newer::kTypedUavsHaveUnknownFormat, loads_any_format ? 1U : 0U},
          // That would make every geometry and tessellation shader need an optional feature.
          {newer::kWritePointSize, 0}};
}

vkd3d_shader_compile_info InfoFor(const Container& container, const vkd3d_shader_code& code,
                                  const std::vector<vkd3d_shader_compile_option>& options,
                                  const void* next) {
  return {.type = VKD3D_SHADER_STRUCTURE_TYPE_COMPILE_INFO,
          .next = next,
          .source = code,
          .source_type = container.is_dxil() ? newer::kSourceDxil : VKD3D_SHADER_SOURCE_DXBC_TPF,
          .target_type = VKD3D_SHADER_TARGET_SPIRV_BINARY,
          .options = options.data(),
          .option_count = static_cast<unsigned>(options.size()),
          .log_level = VKD3D_SHADER_LOG_WARNING};
}

v1::D3dResource Describe(const vkd3d_shader_descriptor_info& descriptor) {
  // By vkd3d_shader_resource_type.
  constexpr std::array kDimensions = {
      D3D_SRV_DIMENSION_UNKNOWN,         D3D_SRV_DIMENSION_BUFFER,
      D3D_SRV_DIMENSION_TEXTURE1D,       D3D_SRV_DIMENSION_TEXTURE2D,
      D3D_SRV_DIMENSION_TEXTURE2DMS,     D3D_SRV_DIMENSION_TEXTURE3D,
      D3D_SRV_DIMENSION_TEXTURECUBE,     D3D_SRV_DIMENSION_TEXTURE1DARRAY,
      D3D_SRV_DIMENSION_TEXTURE2DARRAY,  D3D_SRV_DIMENSION_TEXTURE2DMSARRAY,
      D3D_SRV_DIMENSION_TEXTURECUBEARRAY};
  v1::D3dResource resource;
  resource.set_register_class(static_cast<v1::D3dRegisterClass>(descriptor.type));
  resource.set_shader_register(descriptor.register_index);
  resource.set_register_space(descriptor.register_space);
  resource.set_count(descriptor.count == UINT32_MAX ? 0 : descriptor.count);
  if (descriptor.type != VKD3D_SHADER_DESCRIPTOR_TYPE_CBV &&
      descriptor.resource_type < kDimensions.size()) {
    resource.set_dimension(kDimensions[descriptor.resource_type]);
  }
  resource.set_has_counter((descriptor.flags & VKD3D_SHADER_DESCRIPTOR_INFO_FLAG_UAV_COUNTER) != 0);
  return resource;
}

struct Bindings {
  explicit Bindings(const v1::D3dShader& mapped) {
    for (const v1::D3dResource& each : mapped.resources()) {
      const auto at = [&](const v1::BindingPoint& point) -> vkd3d_shader_descriptor_binding {
        return {point.set(), point.binding(), each.count() == 0 ? UINT32_MAX : each.count()};
      };
      resources.push_back(
          {static_cast<vkd3d_shader_descriptor_type>(each.register_class()), each.register_space(),
           each.shader_register(), VKD3D_SHADER_VISIBILITY_ALL,
           VKD3D_SHADER_BINDING_FLAG_BUFFER | VKD3D_SHADER_BINDING_FLAG_IMAGE, at(each.binding())});
      if (!each.has_counter()) continue;
      counters.push_back({each.register_space(), each.shader_register(),
                          VKD3D_SHADER_VISIBILITY_ALL, at(each.counter_binding())});
    }
    // vkd3d takes the first that covers a register, and an unbounded range covers all after it.
    std::ranges::reverse(resources);
    std::ranges::reverse(counters);
  }

  std::vector<vkd3d_shader_resource_binding> resources;
  std::vector<vkd3d_shader_uav_counter_binding> counters;
};

absl::Status Compile(const Container& container, uint64_t feature_flags,
                     internal::FrontEndOutput& output) {
  // A shader gets only those that it uses.
  constexpr std::array kExtensions = {VKD3D_SHADER_SPIRV_EXTENSION_EXT_DEMOTE_TO_HELPER_INVOCATION,
                                      newer::kDescriptorIndexing, newer::kStencilExport,
                                      newer::kViewportIndexLayer, newer::kFragmentInterlock};
  const bool uses_waves = (feature_flags & D3D_SHADER_REQUIRES_WAVE_OPS) != 0;
  const vkd3d_shader_spirv_target_info target{
      .type = VKD3D_SHADER_STRUCTURE_TYPE_SPIRV_TARGET_INFO,
      .environment =
          uses_waves && IsNewer() ? newer::kVulkan11 : VKD3D_SHADER_SPIRV_ENVIRONMENT_VULKAN_1_0,
      .extensions = kExtensions.data(),
      .extension_count = kExtensions.size()};
  const Bindings bindings(output.d3d());
  const vkd3d_shader_interface_info layout{
      .type = VKD3D_SHADER_STRUCTURE_TYPE_INTERFACE_INFO,
      .next = &target,
      .bindings = bindings.resources.data(),
      .binding_count = static_cast<unsigned>(bindings.resources.size()),
      .uav_counters = bindings.counters.data(),
      .uav_counter_count = static_cast<unsigned>(bindings.counters.size())};
  const auto options = OptionsFor(feature_flags);
  vkd3d_shader_code spirv{};
  ASSIGN_OR_RETURN(const std::vector<std::string> warnings,
                   CallVkd3d(container, [&](const vkd3d_shader_code& code, char** messages) {
                     const auto info = InfoFor(container, code, options, &layout);
                     return vkd3d_shader_compile(&info, &spirv, messages);
                   }));
  output.set_spirv(spirv.code, spirv.size);
  vkd3d_shader_free_shader_code(&spirv);
  for (const std::string& warning : std::set(warnings.begin(), warnings.end()))
    output.add_warnings("vkd3d: " + warning);
  return absl::OkStatus();
}

absl::StatusOr<internal::FrontEndOutput> MapAndCompile(const Container& container,
                                                       const v1::D3dShader& shader,
                                                       const FrontEndOptions& options) {
  internal::FrontEndOutput output;
  ASSIGN_OR_RETURN(*output.mutable_d3d(), ScanResources(container));
  output.mutable_d3d()->set_stage(shader.stage());
  RETURN_IF_ERROR(MapRegisters(options, *output.mutable_d3d()));
  RETURN_IF_ERROR(Compile(container, shader.feature_flags(), output));
  return output;
}

}  // namespace

std::string Vkd3dVersion() { return vkd3d_shader_get_version(nullptr, nullptr); }

std::string WhyNoDxil() {
  unsigned count = 0;
  const vkd3d_shader_source_type* types = vkd3d_shader_get_supported_source_types(&count);
  if (IsNewer() && std::ranges::count(std::span(types, count), newer::kSourceDxil) > 0) return "";
  return absl::StrCat("DXIL needs vkd3d 1.14 or later, built with DXIL, and the daemon has ",
                      Vkd3dVersion(), "; deploy/build_vkd3d.sh builds one");
}

absl::StatusOr<v1::D3dShader> ScanResources(const Container& container) {
  vkd3d_shader_scan_descriptor_info found{VKD3D_SHADER_STRUCTURE_TYPE_SCAN_DESCRIPTOR_INFO};
  const auto options = OptionsFor(0);
  RETURN_IF_ERROR(CallVkd3d(container, [&](const vkd3d_shader_code& code, char** messages) {
                    const auto info = InfoFor(container, code, options, &found);
                    return vkd3d_shader_scan(&info, messages);
                  }).status());
  v1::D3dShader shader;
  for (const auto& descriptor : std::span(found.descriptors, found.descriptor_count))
    *shader.add_resources() = Describe(descriptor);
  vkd3d_shader_free_scan_descriptor_info(&found);
  if (shader.ByteSizeLong() > kMaxReflectionBytes / 4)
    return absl::UnimplementedError("it declares too many resources to describe");
  SortResources(shader);
  return shader;
}

absl::StatusOr<internal::FrontEndOutput> Translate(const Container& container,
                                                   const FrontEndOptions& options) {
  ASSIGN_OR_RETURN(const v1::D3dShader shader, Reflect(container));
  if (container.code() == nullptr)
    return absl::UnimplementedError("it holds only a root signature");
  if (shader.stage() == v1::STAGE_UNKNOWN || shader.stage() > v1::STAGE_COMPUTE)
    return absl::UnimplementedError(shader.profile() + " is no stage that it knows");
  if (container.Find({"IFCE"}) != nullptr)
    return absl::UnimplementedError("it calls through shader model 5 interfaces");
  if (container.is_dxil() && !WhyNoDxil().empty()) return absl::UnimplementedError(WhyNoDxil());
  absl::StatusOr<internal::FrontEndOutput> output = MapAndCompile(container, shader, options);
  const std::string wave_size = WaveSizeOf(container);
  if (!output.ok()) return BlameModel(shader, wave_size, output.status());
  if (!wave_size.empty()) {
    output->add_warnings("SPIR-V cannot hold " + wave_size +
                         ", so require that subgroup size when you create the pipeline");
  }
  return output;
}

}  // namespace shadercache::d3d

#include <span>

#include <absl/cleanup/cleanup.h>

#include "base/status_macros.h"
#include "compiler/d3d/vkd3d.h"
#include "compiler/d3d/vkd3d_call.h"
#include "proto/size_limits.h"

namespace shadercache::d3d {
namespace {

void Describe(const vkd3d_shader_descriptor_range1& range, v1::D3dDescriptorRange& out) {
  out.set_register_class(static_cast<v1::D3dRegisterClass>(range.range_type));
  out.set_count(range.descriptor_count);
  out.set_shader_register(range.base_shader_register);
  out.set_register_space(range.register_space);
  out.set_flags(range.flags);
  out.set_offset(range.descriptor_table_offset);
}

void Describe(const vkd3d_shader_root_parameter1& parameter, v1::D3dRootParameter& out) {
  out.set_type(parameter.parameter_type);
  out.set_visibility(parameter.shader_visibility);
  if (parameter.parameter_type == VKD3D_SHADER_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE) {
    const auto& table = parameter.u.descriptor_table;
    for (const auto& range : std::span(table.descriptor_ranges, table.descriptor_range_count))
      Describe(range, *out.add_ranges());
  } else if (parameter.parameter_type == VKD3D_SHADER_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS) {
    out.set_shader_register(parameter.u.constants.shader_register);
    out.set_register_space(parameter.u.constants.register_space);
    out.set_value_count(parameter.u.constants.value_count);
  } else {
    out.set_shader_register(parameter.u.descriptor.shader_register);
    out.set_register_space(parameter.u.descriptor.register_space);
    out.set_flags(parameter.u.descriptor.flags);
  }
}

void Describe(const vkd3d_shader_static_sampler_desc& sampler, v1::D3dStaticSampler& out) {
  out.set_filter(sampler.filter);
  out.set_address_u(sampler.address_u);
  out.set_address_v(sampler.address_v);
  out.set_address_w(sampler.address_w);
  out.set_mip_lod_bias(sampler.mip_lod_bias);
  out.set_max_anisotropy(sampler.max_anisotropy);
  out.set_comparison_func(sampler.comparison_func);
  out.set_border_color(sampler.border_colour);
  out.set_min_lod(sampler.min_lod);
  out.set_max_lod(sampler.max_lod);
  out.set_shader_register(sampler.shader_register);
  out.set_register_space(sampler.register_space);
  out.set_visibility(sampler.shader_visibility);
}

}  // namespace

absl::StatusOr<v1::D3dRootSignature> ReadRootSignature(const Container& container) {
  vkd3d_shader_versioned_root_signature_desc parsed{};
  RETURN_IF_ERROR(CallVkd3d(container, [&](const vkd3d_shader_code& code, char** messages) {
                    return vkd3d_shader_parse_root_signature(&code, &parsed, messages);
                  }).status());
  const absl::Cleanup free_parsed = [&] { vkd3d_shader_free_root_signature(&parsed); };
  v1::D3dRootSignature signature;
  signature.set_version(parsed.version);
  if (parsed.version == VKD3D_SHADER_ROOT_SIGNATURE_VERSION_1_0) {
    vkd3d_shader_versioned_root_signature_desc raised{};
    if (vkd3d_shader_convert_root_signature(&raised, VKD3D_SHADER_ROOT_SIGNATURE_VERSION_1_1,
                                            &parsed) < 0) {
      return absl::UnimplementedError("it cannot be raised to version 1.1");
    }
    std::swap(parsed, raised);
    vkd3d_shader_free_root_signature(&raised);
  }
  const vkd3d_shader_root_signature_desc1& desc = parsed.u.v_1_1;
  signature.set_flags(desc.flags);
  for (const auto& parameter : std::span(desc.parameters, desc.parameter_count))
    Describe(parameter, *signature.add_parameters());
  for (const auto& sampler : std::span(desc.static_samplers, desc.static_sampler_count))
    Describe(sampler, *signature.add_static_samplers());
  if (signature.ByteSizeLong() > kMaxReflectionBytes / 4)
    return absl::UnimplementedError("it is too large to describe");
  return signature;
}

}  // namespace shadercache::d3d

#include "compiler/d3d/register_map.h"

#include <map>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/identity/options.h"

namespace shadercache::d3d {
namespace {

struct Class {
  const char* letter;
  ResourceKind kind;
  uint32_t default_base;
};

// By v1::D3dRegisterClass. The bases leave room for all registers of shader model 5.0.
constexpr Class kClasses[] = {{"t", ResourceKind::kTexture, 32},
                              {"u", ResourceKind::kUav, 160},
                              {"b", ResourceKind::kUbo, 0},
                              {"s", ResourceKind::kSampler, 16}};
constexpr uint32_t kCountersAfterUavs = 64;

}  // namespace

absl::Status MapRegisters(const FrontEndOptions& options, v1::D3dShader& shader) {
  std::map<BindingPoint, std::string> owners;
  for (v1::D3dResource& resource : *shader.mutable_resources()) {
    const auto place = [&](const std::string& what, uint32_t base, v1::BindingPoint& proto) {
      const BindingPoint point{resource.register_space(), base + resource.shader_register()};
      proto.set_set(point.set);
      proto.set_binding(point.binding);
      const std::string& owner = owners.emplace(point, what).first->second;
      if (owner == what) return absl::OkStatus();
      return absl::InvalidArgumentError(
          absl::StrCat(owner, " and ", what, " of space ", point.set, " would both be binding ",
                       point.binding, "; move them apart with -ftexture-binding-base and its kin"));
    };
    const Class& of = kClasses[resource.register_class()];
    const uint32_t base = options.BaseOf(of.kind, shader.stage()).value_or(of.default_base);
    const std::string name = absl::StrCat(of.letter, resource.shader_register());
    RETURN_IF_ERROR(place(name, base, *resource.mutable_binding()));
    if (!resource.has_counter()) continue;
    RETURN_IF_ERROR(place("the counter of " + name, base + kCountersAfterUavs,
                          *resource.mutable_counter_binding()));
  }
  return absl::OkStatus();
}

}  // namespace shadercache::d3d

// The part of conversions.h that needs reflection, which only the daemon has.

#include "proto/conversions.h"

namespace shadercache {
namespace {

FrontEndOptions Read(const v1::FrontEndOptions& proto, bool& has_unknown) {
  has_unknown = has_unknown || HaveUnknownFields(proto);
  FrontEndOptions options{
      proto.to_spirv(), {proto.defines().begin(), proto.defines().end()}, proto.entry_point()};
  for (const int flag : proto.flags()) {
    has_unknown = has_unknown || !v1::SourceFlag_IsValid(flag);
    options.flags.push_back(static_cast<SourceFlag>(flag));
  }
  for (const v1::BindingBase& each : proto.binding_bases()) {
    has_unknown = has_unknown || HaveUnknownFields(each) || !v1::ResourceKind_IsValid(each.kind());
    options.binding_bases.push_back(
        {static_cast<ResourceKind>(each.kind()), static_cast<uint32_t>(each.stage()), each.base()});
  }
  options.glsl_version = proto.glsl_version();
  options.spirv_version = proto.spirv_version();
  for (const v1::RegisterBinding& each : proto.register_bindings()) {
    has_unknown = has_unknown || HaveUnknownFields(each);
    options.register_bindings.push_back(
        {static_cast<uint32_t>(each.stage()), each.name(), each.set(), each.binding()});
  }
  options.disassemble = proto.disassemble();
  return options;
}

}  // namespace

absl::StatusOr<Options> FromProto(const v1::Options& options) {
  bool has_unknown = HaveUnknownFields(options);
  std::vector<BindlessGuard> guards;
  for (const v1::BindlessGuard& guard : options.guard_bindless()) {
    has_unknown = has_unknown || HaveUnknownFields(guard, guard.table(), guard.metadata());
    guards.push_back({{guard.table().set(), guard.table().binding()},
                      {guard.metadata().set(), guard.metadata().binding()},
                      {guard.default_types().begin(), guard.default_types().end()}});
  }
  FrontEndOptions front_end;
  if (options.has_front_end()) front_end = Read(options.front_end(), has_unknown);
  if (!v1::Level_IsValid(options.level()) || !v1::TargetEnv_IsValid(options.target_env()) ||
      !v1::BlockLayout_IsValid(options.block_layout()) || has_unknown) {
    return absl::UnimplementedError(
        "the options hold a field or value that this daemon does not know; upgrade the daemon");
  }
  return Canonical({.level = static_cast<Level>(options.level()),
                    .target_env = static_cast<TargetEnv>(options.target_env()),
                    .block_layout = static_cast<BlockLayout>(options.block_layout()),
                    .passes = {options.passes().begin(), options.passes().end()},
                    .skip_passes = {options.skip_passes().begin(), options.skip_passes().end()},
                    .strip = options.strip(),
                    .drop_unused_bindings = options.drop_unused_bindings(),
                    .guard_bindless = std::move(guards),
                    .clamp_fetch = options.clamp_fetch(),
                    .hoist_samples = options.hoist_samples(),
                    .front_end = std::move(front_end)});
}

}  // namespace shadercache

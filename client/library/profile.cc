#include "client/library/profile.h"

#include "base/status_macros.h"
#include "client/library/sized.h"
#include "proto/identity/request_id.h"
#include "proto/size_limits.h"

namespace shadercache::library {
namespace {

constexpr uint64_t kKnownFlags = 2 * SHC_PROFILE_TO_SPIRV - 1;

absl::StatusOr<BindlessGuard> ReadGuard(const shc_bindless_guard* guards, size_t index) {
  ASSIGN_OR_RETURN(const shc_bindless_guard* guard,
                   CheckStruct(guards, "shc_bindless_guard", index));
  RETURN_IF_ERROR(CheckList(guard->default_types, guard->default_type_count, 255, "default types"));
  return BindlessGuard{{guard->table_set, guard->table_binding},
                       {guard->metadata_set, guard->metadata_binding},
                       {guard->default_types, guard->default_types + guard->default_type_count}};
}

absl::StatusOr<FrontEndOptions> ReadFrontEndOptions(const shc_profile_desc& desc) {
  constexpr size_t kMaxBases = 1024;
  FrontEndOptions options{.to_spirv = (desc.flags & SHC_PROFILE_TO_SPIRV) != 0,
                          .entry_point = OrEmpty(desc.entry_point)};
  ASSIGN_OR_RETURN(options.defines,
                   ReadTexts(desc.defines, desc.define_count, kMaxDefines, "macros"));
  for (size_t flag = 0; flag < kSourceFlagNames.size(); ++flag) {
    if ((desc.source_flags >> flag & 1) != 0)
      options.flags.push_back(static_cast<SourceFlag>(flag));
  }
  RETURN_IF_ERROR(CheckList(desc.binding_bases, desc.binding_base_count, kMaxBases, "bases"));
  for (size_t i = 0; i < desc.binding_base_count; ++i) {
    ASSIGN_OR_RETURN(const auto* each, CheckStruct(desc.binding_bases, "shc_binding_base", i));
    if (!v1::ResourceKind_IsValid(each->kind))
      return absl::InvalidArgumentError("a binding base is of a kind that the library lacks");
    options.binding_bases.push_back(
        {static_cast<ResourceKind>(each->kind), each->stage, each->base});
  }
  options.glsl_version = OrEmpty(desc.glsl_version);
  options.spirv_version = OrEmpty(desc.spirv_version);
  RETURN_IF_ERROR(
      CheckList(desc.register_bindings, desc.register_binding_count, kMaxBases, "registers"));
  for (size_t i = 0; i < desc.register_binding_count; ++i) {
    ASSIGN_OR_RETURN(const auto* each,
                     CheckStruct(desc.register_bindings, "shc_register_binding", i));
    options.register_bindings.push_back(
        {each->stage, OrEmpty(each->name), each->set, each->binding});
  }
  return options;
}

// The enums of the C API, of options.h and of options.proto agree number for number.
absl::StatusOr<Options> ReadOptions(const shc_profile_desc& desc) {
  if (!v1::Level_IsValid(desc.level) || !v1::TargetEnv_IsValid(desc.target_env) ||
      !v1::BlockLayout_IsValid(desc.block_layout) || !v1::VerifyPolicy_IsValid(desc.verify) ||
      (desc.flags & ~kKnownFlags) != 0 || desc.source_flags >> kSourceFlagNames.size() != 0) {
    return absl::InvalidArgumentError("the profile has a value or a flag that the library lacks");
  }
  Options options{.level = static_cast<Level>(desc.level),
                  .target_env = static_cast<TargetEnv>(desc.target_env),
                  .block_layout = static_cast<BlockLayout>(desc.block_layout),
                  .strip = (desc.flags & SHC_PROFILE_STRIP) != 0,
                  .drop_unused_bindings = (desc.flags & SHC_PROFILE_DROP_UNUSED_BINDINGS) != 0,
                  .clamp_fetch = (desc.flags & SHC_PROFILE_CLAMP_FETCH) != 0,
                  .hoist_samples = (desc.flags & SHC_PROFILE_HOIST_SAMPLES) != 0};
  ASSIGN_OR_RETURN(options.passes, ReadTexts(desc.passes, desc.pass_count, kMaxPasses, "passes"));
  ASSIGN_OR_RETURN(options.skip_passes,
                   ReadTexts(desc.skip_passes, desc.skip_pass_count, kMaxPasses, "passes"));
  RETURN_IF_ERROR(CheckList(desc.guards, desc.guard_count, kMaxGuards, "guards"));
  for (size_t i = 0; i < desc.guard_count; ++i) {
    ASSIGN_OR_RETURN(options.guard_bindless.emplace_back(), ReadGuard(desc.guards, i));
  }
  ASSIGN_OR_RETURN(options.front_end, ReadFrontEndOptions(desc));
  return Canonical(std::move(options));
}

// Takes the macros out of `desc`.
absl::StatusOr<command::CommandTemplate> TakeCommand(shc_profile_desc& desc) {
  constexpr size_t kMaxArguments = 4096;
  command::CommandTemplate command{OrEmpty(desc.compiler)};
  if (!command::CompilerOfIdentity(command.identity)) {
    return absl::InvalidArgumentError(
        "name a compiler with its version, as \"shadercache stats\" lists it");
  }
  ASSIGN_OR_RETURN(
      command.arguments,
      ReadTexts(desc.compiler_arguments, desc.compiler_argument_count, kMaxArguments, "arguments"));
  ASSIGN_OR_RETURN(
      const std::vector<std::string> defines,
      ReadTexts(desc.defines, std::exchange(desc.define_count, 0), kMaxDefines, "macros"));
  for (const std::string& define : defines) command.arguments.push_back("-D" + define);
  return command;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Profile>> Profile::Make(const shc_profile_desc* given) {
  ASSIGN_OR_RETURN(shc_profile_desc desc, ReadGrownStruct(given, "shc_profile_desc",
                                                          offsetof(shc_profile_desc, compiler)));
  auto profile = std::make_shared<Profile>();
  if (desc.compiler != nullptr || desc.compiler_argument_count > 0) {
    ASSIGN_OR_RETURN(profile->command, TakeCommand(desc));
  }
  RequestSettings& settings = profile->settings;
  ASSIGN_OR_RETURN(settings.options, ReadOptions(desc));
  if (profile->command && settings.options.front_end != FrontEndOptions())
    return absl::InvalidArgumentError("a compiler takes the flags for source as its own arguments");
  settings.verify = static_cast<v1::VerifyPolicy>(desc.verify);
  settings.toolchain = OrEmpty(desc.toolchain);
  settings.project = OrEmpty(desc.project);
  settings.traffic = (desc.flags & SHC_PROFILE_FARM) != 0 ? v1::TRAFFIC_FARM : v1::TRAFFIC_ENGINE;
  settings.include_reports = (desc.flags & SHC_PROFILE_WITH_REPORT) != 0;
  settings.omit_reflection = (desc.flags & SHC_PROFILE_WITH_REFLECTION) == 0;
  profile->encoded_options = Encode(settings.options);
  // The number changes with the layout of the values, or with what their verdicts mean.
  profile->digest = Digest::Of(absl::StrCat(
      "shadercache profile 2\n", settings.verify, settings.include_reports,
      settings.omit_reflection, Digest::Of(settings.toolchain).bytes(), profile->encoded_options));
  return profile;
}

const Profile& Profile::Default() {
  static const shc_profile_desc desc{sizeof(desc)};
  // Never destroyed, since an engine's threads may outlive main.
  static const auto* const profile = new std::shared_ptr(*Make(&desc));
  return **profile;
}

}  // namespace shadercache::library

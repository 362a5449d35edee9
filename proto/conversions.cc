#include "proto/conversions.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

constexpr size_t kMaxErrorBytes = 2000;

std::string WithoutPrefix(const std::string& enumerator) {
  std::string name = absl::AsciiStrToLower(enumerator.substr(enumerator.find('_') + 1));
  std::ranges::replace(name, '_', ' ');
  return name;
}

void Set(const BindingPoint& point, v1::BindingPoint& proto) {
  proto.set_set(point.set);
  proto.set_binding(point.binding);
}

void Set(const FrontEndOptions& options, v1::FrontEndOptions& proto) {
  proto.set_to_spirv(options.to_spirv);
  proto.mutable_defines()->Add(options.defines.begin(), options.defines.end());
  proto.set_entry_point(options.entry_point);
  for (const SourceFlag flag : options.flags) proto.add_flags(static_cast<v1::SourceFlag>(flag));
  for (const auto& [kind, stage, base] : options.binding_bases) {
    v1::BindingBase& added = *proto.add_binding_bases();
    added.set_kind(static_cast<v1::ResourceKind>(kind));
    added.set_stage(static_cast<v1::Stage>(stage));
    added.set_base(base);
  }
  proto.set_glsl_version(options.glsl_version);
  proto.set_spirv_version(options.spirv_version);
  for (const auto& [stage, name, set, binding] : options.register_bindings) {
    v1::RegisterBinding& added = *proto.add_register_bindings();
    added.set_stage(static_cast<v1::Stage>(stage));
    added.set_name(name);
    added.set_set(set);
    added.set_binding(binding);
  }
  proto.set_disassemble(options.disassemble);
}

}  // namespace

v1::BindlessGuard ToProto(const BindlessGuard& guard) {
  v1::BindlessGuard proto;
  Set(guard.table, *proto.mutable_table());
  Set(guard.metadata, *proto.mutable_metadata());
  proto.mutable_default_types()->Add(guard.default_types.begin(), guard.default_types.end());
  return proto;
}

v1::Options ToProto(const Options& options) {
  v1::Options proto;
  proto.set_level(static_cast<v1::Level>(options.level));
  proto.set_target_env(static_cast<v1::TargetEnv>(options.target_env));
  proto.set_block_layout(static_cast<v1::BlockLayout>(options.block_layout));
  proto.mutable_passes()->Add(options.passes.begin(), options.passes.end());
  proto.mutable_skip_passes()->Add(options.skip_passes.begin(), options.skip_passes.end());
  proto.set_strip(options.strip);
  proto.set_drop_unused_bindings(options.drop_unused_bindings);
  for (const BindlessGuard& guard : options.guard_bindless)
    *proto.add_guard_bindless() = ToProto(guard);
  proto.set_clamp_fetch(options.clamp_fetch);
  proto.set_hoist_samples(options.hoist_samples);
  if (options.front_end != FrontEndOptions()) Set(options.front_end, *proto.mutable_front_end());
  return proto;
}

v1::Digest DigestProtoOf(std::string_view data) {
  v1::Digest digest;
  digest.set_sha256(Digest::Of(data).bytes());
  digest.set_size_bytes(data.size());
  return digest;
}

absl::StatusOr<Digest> FromProto(const v1::Digest& digest) {
  if (const std::optional<Digest> parsed = Digest::FromBytes(digest.sha256())) return *parsed;
  return absl::InvalidArgumentError("a digest must be the 32 bytes of a SHA-256");
}

v1::Error ToProto(const absl::Status& status) {
  v1::Error error;
  error.set_code(static_cast<int>(status.code()));
  error.set_message(ValidUtf8(std::string(status.message().substr(0, kMaxErrorBytes))));
  return error;
}

absl::Status FromProto(const v1::Error& error) {
  return {static_cast<absl::StatusCode>(error.code()), error.message()};
}

v1::SmokeTest SmokeTestOf(v1::Outcome outcome) {
  if (outcome == v1::OUTCOME_VERIFIED) return v1::SMOKE_TEST_PASSED;
  return outcome == v1::OUTCOME_DIFFERENT ? v1::SMOKE_TEST_FAILED : v1::SMOKE_TEST_NOT_RUN;
}

std::string Name(v1::Verdict verdict) { return WithoutPrefix(v1::Verdict_Name(verdict)); }
std::string Name(v1::Outcome outcome) { return WithoutPrefix(v1::Outcome_Name(outcome)); }
std::string Name(v1::ProofOutcome outcome) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::ProofOutcome_Name(outcome), "PROOF_OUTCOME_"));
}
std::string Name(v1::SmokeTest state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::SmokeTest_Name(state), "SMOKE_TEST_"));
}
std::string NameOfRun(v1::Outcome outcome) {
  if (outcome == v1::OUTCOME_UNSPECIFIED) return "not_run";
  return outcome == v1::OUTCOME_VERIFIED ? "agreed" : Name(outcome);
}
std::string Name(v1::MissCause cause) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::MissCause_Name(cause), "MISS_CAUSE_"));
}
std::string Name(v1::Stage stage) { return WithoutPrefix(v1::Stage_Name(stage)); }

}  // namespace shadercache

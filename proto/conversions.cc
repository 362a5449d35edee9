#include "proto/conversions.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

constexpr size_t kMaxErrorBytes = 2000;

std::string WithoutPrefix(const std::string& enumerator) {
  std::string name = absl::AsciiStrToLower(enumerator.substr(enumerator.find('_') + 1));
  std::ranges::replace(name, '_', ' ');
  return name;
}

template <typename... Messages>
bool HaveUnknownFields(const Messages&... messages) {
  return (!messages.GetReflection()->GetUnknownFields(messages).empty() || ...);
}

void Set(const BindingPoint& point, v1::BindingPoint& proto) {
  proto.set_set(point.set);
  proto.set_binding(point.binding);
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
  return proto;
}

absl::StatusOr<Options> FromProto(const v1::Options& options) {
  bool has_unknown = HaveUnknownFields(options);
  std::vector<BindlessGuard> guards;
  for (const v1::BindlessGuard& guard : options.guard_bindless()) {
    has_unknown = has_unknown || HaveUnknownFields(guard, guard.table(), guard.metadata());
    guards.push_back({{guard.table().set(), guard.table().binding()},
                      {guard.metadata().set(), guard.metadata().binding()},
                      {guard.default_types().begin(), guard.default_types().end()}});
  }
  if (!v1::Level_IsValid(options.level()) || !v1::TargetEnv_IsValid(options.target_env()) ||
      !v1::BlockLayout_IsValid(options.block_layout()) || has_unknown) {
    return absl::InvalidArgumentError(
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
                    .hoist_samples = options.hoist_samples()});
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

std::string Name(v1::Verdict verdict) { return WithoutPrefix(v1::Verdict_Name(verdict)); }
std::string Name(v1::Outcome outcome) { return WithoutPrefix(v1::Outcome_Name(outcome)); }
std::string Name(v1::Stage stage) { return WithoutPrefix(v1::Stage_Name(stage)); }

}  // namespace shadercache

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

}  // namespace

v1::Options ToProto(const Options& options) {
  v1::Options proto;
  proto.set_level(static_cast<v1::Level>(options.level));
  proto.set_target_env(static_cast<v1::TargetEnv>(options.target_env));
  proto.set_block_layout(static_cast<v1::BlockLayout>(options.block_layout));
  proto.mutable_passes()->Add(options.passes.begin(), options.passes.end());
  proto.mutable_skip_passes()->Add(options.skip_passes.begin(), options.skip_passes.end());
  proto.set_strip(options.strip);
  proto.set_drop_unused_bindings(options.drop_unused_bindings);
  return proto;
}

absl::StatusOr<Options> FromProto(const v1::Options& options) {
  if (!v1::Level_IsValid(options.level()) || !v1::TargetEnv_IsValid(options.target_env()) ||
      !v1::BlockLayout_IsValid(options.block_layout()) ||
      !v1::Options::GetReflection()->GetUnknownFields(options).empty()) {
    return absl::InvalidArgumentError(
        "the options hold a field or value that this daemon does not know; upgrade the daemon");
  }
  return Canonical({.level = static_cast<Level>(options.level()),
                    .target_env = static_cast<TargetEnv>(options.target_env()),
                    .block_layout = static_cast<BlockLayout>(options.block_layout()),
                    .passes = {options.passes().begin(), options.passes().end()},
                    .skip_passes = {options.skip_passes().begin(), options.skip_passes().end()},
                    .strip = options.strip(),
                    .drop_unused_bindings = options.drop_unused_bindings()});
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

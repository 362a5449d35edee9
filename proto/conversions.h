#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "proto/identity/digest.h"
#include "proto/identity/options.h"
#include "shadercache/v1/miss.pb.h"
#include "shadercache/v1/options.pb.h"
#include "shadercache/v1/shader.pb.h"

namespace shadercache {

// Between the messages of the contract and the types that the code works with.

/// Such a field is of a later version of the contract.
template <typename... Messages>
bool HaveUnknownFields(const Messages&... messages) {
  return (!messages.GetReflection()->GetUnknownFields(messages).empty() || ...);
}

v1::BindlessGuard ToProto(const BindlessGuard& guard);
v1::Options ToProto(const Options& options);
/// The result is canonical. Returns Unimplemented for an unknown enum value or field, since an
/// option that was ignored would give the wrong shader.
absl::StatusOr<Options> FromProto(const v1::Options& options);

v1::Digest DigestProtoOf(std::string_view data);
/// Returns InvalidArgument unless the hash has 32 bytes.
absl::StatusOr<Digest> FromProto(const v1::Digest& digest);
/// For one that has been checked before.
inline Digest NameOf(const v1::Digest& digest) { return Digest::Trusted(digest.sha256()); }

v1::Error ToProto(const absl::Status& status);
absl::Status FromProto(const v1::Error& error);

/// What a smoke test with that outcome has come to.
v1::SmokeTest SmokeTestOf(v1::Outcome outcome);

/// "verified", "fallback" and so on.
std::string Name(v1::Verdict verdict);
std::string Name(v1::Outcome outcome);
/// "proved", "over_budget" and so on.
std::string Name(v1::ProofOutcome outcome);
/// "pending", "no_device" and so on.
std::string Name(v1::SmokeTest state);
/// Of a side-by-side run: "agreed", "different" and so on, or "not_run" for an unspecified one.
std::string NameOfRun(v1::Outcome outcome);
/// "new_shader", "evicted" and so on.
std::string Name(v1::MissCause cause);
/// "vertex", "closest hit" and so on.
std::string Name(v1::Stage stage);

}  // namespace shadercache

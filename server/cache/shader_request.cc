#include "server/cache/shader_request.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/identity/request_id.h"
#include "proto/size_limits.h"
#include "proto/toolchain_name.h"

namespace shadercache {

absl::StatusOr<ToolchainChoice> ChooseToolchain(const Toolset& tools, const std::string& name) {
  const std::optional<Digest> wanted =
      Digest::FromHex(std::string(absl::StripSuffix(name, kOrNewest)));
  const bool may_reroute = name.empty() || (wanted && name.ends_with(kOrNewest));
  const v1::Toolchain* const newest =
      may_reroute && tools.newest != 0 ? &tools.toolchains[tools.newest] : nullptr;
  std::string known;
  for (const v1::Toolchain& toolchain : tools.toolchains) {
    const Digest fingerprint = *Digest::FromHex(toolchain.fingerprint());
    if (NamesToolchain(name, toolchain.name()) || wanted == fingerprint) {
      return ToolchainChoice{fingerprint, &toolchain, newest == &toolchain ? nullptr : newest};
    }
    absl::StrAppend(&known, known.empty() ? "" : ", ", toolchain.name());
  }
  if (wanted) return ToolchainChoice{*wanted, nullptr, newest};
  return absl::NotFoundError("the daemon has no toolchain of that name; it has " + known);
}

absl::StatusOr<internal::Job> JobFor(const Toolset& tools, const ToolchainChoice& choice) {
  if (choice.toolchain == nullptr)
    return absl::FailedPreconditionError(
        "it is not cached as asked for, and the daemon no longer has that toolchain");
  internal::Job job = tools.job;
  job.set_toolchain(choice.toolchain->name());
  job.set_fingerprint(choice.toolchain->fingerprint());
  return job;
}

ToolchainChoice NearestToolchain(const Toolset& tools, const internal::Entry& entry) {
  const std::string fingerprint = absl::BytesToHexString(entry.fingerprint());
  const v1::Toolchain& nearest =
      *std::ranges::max_element(tools.toolchains, {}, [&](const v1::Toolchain& each) {
        return std::pair(each.version() == entry.report().toolchain(),
                         each.fingerprint() == fingerprint);
      });
  return {*Digest::FromHex(nearest.fingerprint()), &nearest};
}

absl::StatusOr<Digest> DigestOf(const v1::Blob& blob) {
  if (!blob.has_data()) return FromProto(blob.digest());
  const Digest digest = Digest::Of(blob.data());
  if (blob.has_digest() && blob.digest().sha256() != digest.view()) {
    return absl::InvalidArgumentError("the bytes do not match their digest");
  }
  return digest;
}

ShaderRequest ShaderRequest::ForNewerToolchain() const {
  ShaderRequest next = *this;
  next.toolchain = {*Digest::FromHex(toolchain.newer->fingerprint()), toolchain.newer};
  next.key = CacheKey(request_id, next.toolchain.fingerprint);
  return next;
}

ShaderRequest ShaderRequest::ForOutput(const Digest& spirv) const {
  const auto without_front_end = std::make_shared<v1::Options>(*options);
  without_front_end->clear_front_end();
  ShaderRequest next = *this;
  next.input = spirv;
  next.options = without_front_end;
  next.request_id = RequestId(spirv, Encode(*FromProto(*without_front_end)));
  next.key = CacheKey(next.request_id, toolchain.fingerprint);
  return next;
}

ShaderRequest RequestOf(const internal::Entry& entry, const ToolchainChoice& toolchain) {
  const Digest request_id = RequestIdOf(entry);
  return {.key = CacheKey(request_id, toolchain.fingerprint),
          .request_id = request_id,
          .input = NameOf(entry.input()),
          .options = std::make_shared<const v1::Options>(entry.options()),
          .toolchain = toolchain,
          .requester = {.is_farm = true}};
}

absl::StatusOr<BatchReader> BatchReader::Open(const Toolset& tools, const v1::Batch& batch) {
  if (static_cast<size_t>(batch.items_size()) > kMaxBatchItems) {
    return absl::InvalidArgumentError(
        absl::StrCat("a batch may hold at most ", kMaxBatchItems, " items"));
  }
  if (!v1::VerifyPolicy_IsValid(batch.verify())) {
    return absl::InvalidArgumentError("this daemon does not know that verification policy");
  }
  if (batch.verify() == v1::VERIFY_POLICY_REQUIRED && !tools.device->Await().setting) {
    return absl::FailedPreconditionError(
        "verification is required, and the daemon has no Vulkan device: " +
        tools.device->Await().no_device_reason +
        "; give it one (lavapipe will do), or ask for best-effort");
  }
  BatchReader reader;
  reader.shared_.policy = batch.verify();
  ASSIGN_OR_RETURN(reader.shared_.toolchain, ChooseToolchain(tools, batch.toolchain()));
  RETURN_IF_ERROR(reader.SetOptions(batch.options()));
  return reader;
}

absl::Status BatchReader::SetOptions(const v1::Options& options) {
  ASSIGN_OR_RETURN(const Options canonical, FromProto(options));
  shared_.options = std::make_shared<const v1::Options>(ToProto(canonical));
  encoded_options_ = Encode(canonical);
  return absl::OkStatus();
}

absl::StatusOr<ShaderRequest> BatchReader::Read(const v1::Item& item) const {
  if (std::max(item.name().size(), item.project().size()) > kMaxNameBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a name or project may have at most ", kMaxNameBytes, " bytes"));
  }
  BatchReader own;
  if (item.has_options()) {
    own.shared_ = shared_;
    RETURN_IF_ERROR(own.SetOptions(item.options()));
  }
  const BatchReader& source = item.has_options() ? own : *this;
  ShaderRequest request = source.shared_;
  ASSIGN_OR_RETURN(request.input, DigestOf(item.input()));
  request.requester = {IdOfProject(item.project()), item.traffic() == v1::TRAFFIC_FARM};
  request.request_id = RequestId(request.input, source.encoded_options_);
  request.key = CacheKey(request.request_id, request.toolchain.fingerprint);
  return request;
}

}  // namespace shadercache

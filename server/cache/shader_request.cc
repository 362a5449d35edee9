#include "server/cache/shader_request.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/identity/request_id.h"
#include "proto/size_limits.h"
#include "proto/toolchain_name.h"
#include "server/cache/evidence.h"

namespace shadercache {
namespace {

bool AwaitsSmokeTest(const Toolset& tools, const internal::Entry& entry, v1::VerifyPolicy policy) {
  if (policy != v1::VERIFY_POLICY_REQUIRED) return false;
  const std::optional<v1::Check>& setting = tools.device->Await().setting;
  return setting && LacksSmokeTestOn(entry, *setting);
}

}  // namespace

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
    return absl::FailedPreconditionError("the daemon no longer has that toolchain");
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

Digest ShaderRequest::KeyWith(const std::string& front_end) const {
  const std::optional<Digest> reader = Digest::FromBytes(front_end);
  return reader ? CacheKey(request_id, WithFrontEnd(toolchain.fingerprint, *reader)) : key;
}

bool IsTooNew(const internal::Entry& entry) {
  return absl::IsUnimplemented(FromProto(entry.refusal()));
}

ShaderRequest ForNewerToolchain(ShaderRequest request) {
  const v1::Toolchain* const newer = request.toolchain.newer;
  request.toolchain = {*Digest::FromHex(newer->fingerprint()), newer};
  request.key = CacheKey(request.request_id, request.toolchain.fingerprint);
  return request;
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
  request.asker = {IdOfProject(item.project()), item.traffic() == v1::TRAFFIC_FARM};
  request.request_id = RequestId(request.input, source.encoded_options_);
  request.key = CacheKey(request.request_id, request.toolchain.fingerprint);
  return request;
}

absl::StatusOr<ShaderRequest> RequestOf(const Toolset& tools, const internal::Entry& entry) {
  if (std::ranges::count(tools.front_end_fingerprints, entry.front_end()) == 0)
    return absl::FailedPreconditionError("the daemon no longer has that glslang or vkd3d");
  v1::Batch batch;
  *batch.mutable_options() = entry.options();
  batch.set_toolchain(absl::BytesToHexString(entry.fingerprint()));
  *batch.add_items()->mutable_input()->mutable_digest() = entry.input();
  ASSIGN_OR_RETURN(const BatchReader reader, BatchReader::Open(tools, batch));
  ASSIGN_OR_RETURN(ShaderRequest request, reader.Read(batch.items(0)));
  request.policy = v1::VERIFY_POLICY_REQUIRED;
  request.asker = {.is_farm = true};
  return request;
}

ShaderRequest RequestForOutput(ShaderRequest request, const Digest& spirv) {
  auto options = std::make_shared<v1::Options>(*request.options);
  options->clear_front_end();
  request.input = spirv;
  request.request_id = RequestId(spirv, Encode(*FromProto(*options)));
  request.key = CacheKey(request.request_id, request.toolchain.fingerprint);
  request.options = std::move(options);
  return request;
}

CachedEntry FindEntry(const Toolset& tools, EntryCache& cache, const ShaderRequest& request,
                      EntryCache::Reach reach) {
  for (const std::string& front_end : tools.front_end_fingerprints) {
    if (CachedEntry found = cache.Find(request.KeyWith(front_end), reach)) return found;
  }
  return nullptr;
}

// Memory first under every key, so that no hit there pays for a miss in the store.
CachedEntry FindEntry(const Toolset& tools, EntryCache& cache, const ShaderRequest& request) {
  CachedEntry found = FindEntry(tools, cache, request, EntryCache::Reach::kMemory);
  return found ? found : FindEntry(tools, cache, request, EntryCache::Reach::kStore);
}

std::optional<internal::Entry> PeekEntry(const Toolset& tools, EntryCache& cache,
                                         const ShaderRequest& request) {
  for (const std::string& front_end : tools.front_end_fingerprints) {
    if (auto entry = cache.Peek(request.KeyWith(front_end))) return entry;
  }
  return std::nullopt;
}

ShaderRequest Rerouted(const Toolset& tools, EntryCache& cache, const ShaderRequest& request) {
  if (request.toolchain.newer == nullptr) return request;
  const std::optional<internal::Entry> entry = PeekEntry(tools, cache, request);
  return entry && IsTooNew(*entry) ? ForNewerToolchain(request) : request;
}

v1::MissReason ReasonOfMiss(const Answer& answer) {
  if (!answer.was_only_checked) return answer.entry->entry().miss();
  v1::MissReason reason;
  reason.set_cause(v1::MISS_CAUSE_UNCHECKED);
  return reason;
}

bool EntryAnswers(const Toolset& tools, const internal::Entry& entry, v1::VerifyPolicy policy) {
  return RefusalFor(entry, policy) != nullptr ||
         (Decide(entry, policy) && !AwaitsSmokeTest(tools, entry, policy));
}

std::optional<Answer> AnswerFrom(const Toolset& tools, const CachedEntry& entry,
                                 v1::VerifyPolicy policy) {
  if (const v1::Error* refusal = RefusalFor(entry->entry(), policy))
    return Answer{.error = FromProto(*refusal), .is_too_new = IsTooNew(entry->entry())};
  const std::optional<Decision> decision = Decide(entry->entry(), policy);
  if (!decision || AwaitsSmokeTest(tools, entry->entry(), policy)) return std::nullopt;
  return Answer{.entry = entry, .decision = *decision};
}

}  // namespace shadercache

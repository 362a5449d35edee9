// The functions of shadercache.h: they check their arguments, and pass them on.

#include "shadercache/shadercache.h"

#include "client/library/client.h"
#include "client/library/sized.h"
#include "client/rpc/driver_cache_exchange.h"
#include "proto/driver_cache_checks.h"
#include "proto/identity/request_id.h"
#include "proto/valid_utf8.h"

struct shc_profile {
  std::shared_ptr<const shadercache::library::Profile> shared;
};

struct shc_client {
  std::unique_ptr<shadercache::library::Client> self;
};

namespace shadercache::library {
namespace {

thread_local std::string last_error;

shc_status Note(shc_status status, absl::string_view message) {
  last_error = std::string(message);
  return status;
}

shc_status NoteNull(const char* what) {
  return Note(SHC_INVALID_ARGUMENT, absl::StrCat("the ", what, " is NULL"));
}

// For what the library itself has refused.
shc_status OwnStatus(const absl::Status& status) {
  return absl::IsInvalidArgument(status) ? SHC_INVALID_ARGUMENT : StatusOf(status);
}

shc_status Note(const absl::Status& status) { return Note(OwnStatus(status), status.message()); }

const shc_result* Refusal(const absl::Status& status) {
  auto* const result = new Result(Result::OfFailure(status));
  result->status = OwnStatus(status);
  return result;
}

const Profile& OrDefault(const shc_profile* profile) {
  return profile == nullptr ? Profile::Default() : *profile->shared;
}

// Null if the call is right.
const shc_result* RefusalOf(const shc_client* client, const shc_request* request) {
  if (client == nullptr) return new Result(SHC_INVALID_ARGUMENT, "the client is NULL");
  if (request != nullptr && request->struct_size == sizeof(shc_request)) return nullptr;
  const absl::Status sized = Sized(request, "shc_request").status();
  return sized.ok() ? nullptr : Refusal(sized);
}

struct DriverCacheCall {
  const Connection* daemon;
  v1::DriverCacheName name;
};

absl::StatusOr<DriverCacheCall> Prepare(const shc_client* client,
                                        const shc_driver_cache_desc* desc) {
  if (client == nullptr) return absl::InvalidArgumentError("the client is NULL");
  RETURN_IF_ERROR(Sized(desc, "shc_driver_cache_desc").status());
  DriverCacheCall call{};
  call.name.set_application(ValidUtf8(OrEmpty(desc->application)));
  call.name.set_slot(ValidUtf8(OrEmpty(desc->slot)));
  v1::VulkanDriver& driver = *call.name.mutable_vulkan();
  driver.set_vendor_id(desc->vendor_id);
  driver.set_device_id(desc->device_id);
  driver.set_driver_version(desc->driver_version);
  driver.set_pipeline_cache_uuid(desc->pipeline_cache_uuid, sizeof(desc->pipeline_cache_uuid));
  RETURN_IF_ERROR(CheckName(call.name));
  ASSIGN_OR_RETURN(call.daemon, client->self->daemon());
  return call;
}

}  // namespace
}  // namespace shadercache::library

using namespace shadercache;
using namespace shadercache::library;

const char* shc_version() { return SHADERCACHE_VERSION; }

const char* shc_status_name(shc_status status) {
  constexpr std::array kNames = {
      "ok",      "not yet", "not found", "timeout", "unavailable", "refused", "invalid argument",
      "damaged", "busy",    "cancelled", "failed"};
  return kNames[std::min<uint32_t>(status, SHC_FAILED)];
}

const char* shc_last_error() { return last_error.c_str(); }

void shc_digest_of(const void* data, size_t size, shc_digest* digest) {
  *digest = ToC(Digest::Of({static_cast<const char*>(data), size}));
}

shc_status shc_profile_create(const shc_profile_desc* desc, shc_profile** profile) {
  if (profile == nullptr) return NoteNull("place for the profile");
  auto made = Profile::Make(desc);
  *profile = made.ok() ? new shc_profile{*made} : nullptr;
  return Note(made.status());
}

void shc_profile_destroy(shc_profile* profile) { delete profile; }

void shc_request_id(const shc_profile* profile, const shc_digest* input, shc_digest* request_id) {
  *request_id = ToC(RequestId(FromC(*input), OrDefault(profile).encoded_options));
}

shc_status shc_client_create(const shc_client_desc* desc, shc_client** client) {
  if (client == nullptr) return NoteNull("place for the client");
  *client = nullptr;
  const shc_client_desc defaults{sizeof(defaults)};
  const auto checked = Sized(desc == nullptr ? &defaults : desc, "shc_client_desc");
  if (!checked.ok()) return Note(checked.status());
  auto made = Client::Make(**checked);
  if (!made.ok()) return Note(made.status());
  *client = new shc_client{*std::move(made)};
  return SHC_OK;
}

void shc_client_destroy(shc_client* client) {
  if (client != nullptr) client->self->Close();
  delete client;
}

shc_status shc_client_flush(shc_client* client, uint32_t timeout_ms) {
  return client == nullptr ? NoteNull("client") : Note(client->self->Flush(timeout_ms));
}

shc_status shc_client_sync(shc_client* client, uint32_t timeout_ms) {
  return client == nullptr ? NoteNull("client") : Note(client->self->Sync(timeout_ms));
}

void shc_result_release(const shc_result* result) { delete static_cast<const Result*>(result); }

const shc_result* shc_get(shc_client* client, const shc_profile* profile,
                          const shc_request* request, uint32_t timeout_ms) {
  if (const shc_result* refusal = RefusalOf(client, request)) return refusal;
  return new Result(client->self->Get(OrDefault(profile), *request, timeout_ms));
}

shc_status shc_get_many(shc_client* client, const shc_profile* profile, const shc_request* requests,
                        size_t count, uint32_t timeout_ms, shc_callback callback, void* user) {
  if (client == nullptr) return NoteNull("client");
  if (callback == nullptr) return NoteNull("callback");
  return Note(client->self->GetMany(
      OrDefault(profile), requests, count, timeout_ms,
      [&](size_t index, Result result) { callback(user, index, new Result(std::move(result))); }));
}

const shc_result* shc_try_get(shc_client* client, const shc_profile* profile,
                              const shc_request* request, uint32_t timeout_ms,
                              shc_callback callback, void* user) {
  if (const shc_result* refusal = RefusalOf(client, request)) return refusal;
  return new Result(client->self->TryGet(OrDefault(profile), *request, timeout_ms, callback, user));
}

void shc_cancel(shc_client* client, const void* user) {
  if (client != nullptr) client->self->Cancel(user);
}

const shc_result* shc_driver_cache_fetch(shc_client* client, const shc_driver_cache_desc* desc,
                                         uint32_t timeout_ms) {
  const absl::StatusOr<DriverCacheCall> call = Prepare(client, desc);
  if (!call.ok()) return Refusal(call.status());
  absl::StatusOr<std::string> data =
      FetchDriverCache(*call->daemon, call->name, client->self->LimitOf(timeout_ms));
  return new Result(data.ok() ? Result::OfBytes(*std::move(data), SHC_ORIGIN_DAEMON)
                              : Result::OfFailure(data.status()));
}

shc_status shc_driver_cache_publish(shc_client* client, const shc_driver_cache_desc* desc,
                                    uint32_t timeout_ms, shc_merge merge, void* user) {
  if (merge == nullptr) return NoteNull("function that merges");
  const absl::StatusOr<DriverCacheCall> call = Prepare(client, desc);
  if (!call.ok()) return Note(call.status());
  shc_status merging = SHC_OK;
  const auto merge_with = [&](std::string_view theirs) -> absl::StatusOr<std::string_view> {
    const void* merged = nullptr;
    size_t size = 0;
    merging = merge(user, theirs.data(), theirs.size(), &merged, &size);
    if (merging != SHC_OK) return absl::InternalError("merging the caches failed");
    return std::string_view(static_cast<const char*>(merged), merged == nullptr ? 0 : size);
  };
  const absl::Status status =
      PublishDriverCache(*call->daemon, call->name, merge_with, client->self->LimitOf(timeout_ms));
  return Note(merging != SHC_OK ? merging : StatusOf(status), status.message());
}

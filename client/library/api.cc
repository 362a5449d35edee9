// The functions of shadercache.h, except those for driver caches. Each checks its arguments and
// calls the C++ implementation.

#include "shadercache/shadercache.h"

#include <cstring>

#include "client/library/api_support.h"
#include "client/library/heap.h"
#include "client/library/sized.h"
#include "client/library/source.h"
#include "client/net/log.h"
#include "proto/identity/request_id.h"

namespace shadercache::library {
namespace {

#ifdef SHADERCACHE_PRIVATE_RUNTIME
constexpr bool kHasPrivateRuntime = true;
#else
constexpr bool kHasPrivateRuntime = false;
#endif

const Profile& OrDefault(const shc_profile* profile) {
  return profile == nullptr ? Profile::Default() : *profile->shared;
}

// Returns null if the arguments are valid.
const shc_result* ErrorResultIfInvalid(const shc_client* client, const shc_request* request) {
  if (client == nullptr) return new Result(SHC_INVALID_ARGUMENT, "the client is NULL");
  if (request != nullptr && request->struct_size == sizeof(shc_request)) return nullptr;
  const absl::Status sized = CheckStruct(request, "shc_request").status();
  return sized.ok() ? nullptr : ErrorResult(sized);
}

}  // namespace
}  // namespace shadercache::library

using namespace shadercache;
using namespace shadercache::library;

const char* shc_version() { return SHADERCACHE_VERSION; }

const char* shc_status_name(shc_status status) {
  constexpr std::array kNames = {
      "ok",      "not yet", "not found", "timeout", "unavailable", "refused",    "invalid argument",
      "damaged", "busy",    "cancelled", "failed",  "denied",      "unsupported"};
  return kNames[status < kNames.size() ? status : SHC_FAILED];
}

const char* shc_last_error() { return last_error.data(); }

shc_status shc_set_allocator(const shc_allocator* allocator) {
  if (!kHasPrivateRuntime)
    return SetLastError(SHC_UNSUPPORTED,
                        "this build shares the system's C++ runtime and libraries");
  if (allocator != nullptr) {
    if (const auto checked = CheckStruct(allocator, "shc_allocator"); !checked.ok())
      return SetLastError(checked.status());
    if (allocator->allocate == nullptr || allocator->deallocate == nullptr)
      return SetNullArgumentError("allocator's function");
  }
  SetAllocator(allocator);
  return SHC_OK;
}

void shc_set_log(shc_log log, void* user) {
  const auto pass_on = [=](LogLevel level, const std::string& message) {
    log(user, level == LogLevel::kInfo ? SHC_LOG_INFO : SHC_LOG_WARNING, message.c_str());
  };
  SetLogSink(log == nullptr ? LogSink() : pass_on);
}

void shc_digest_of(const void* data, size_t size, shc_digest* digest) {
  *digest = ToC(Digest::Of({static_cast<const char*>(data), size}));
}

shc_status shc_profile_create(const shc_profile_desc* desc, shc_profile** profile) {
  if (profile == nullptr) return SetNullArgumentError("place for the profile");
  auto made = Profile::Make(desc);
  *profile = made.ok() ? new shc_profile{*made} : nullptr;
  return SetLastError(made.status());
}

void shc_profile_destroy(shc_profile* profile) { delete profile; }

void shc_request_id(const shc_profile* profile, const shc_digest* input, shc_digest* request_id) {
  *request_id = ToC(RequestId(FromC(*input), OrDefault(profile).encoded_options));
}

shc_status shc_client_create(const shc_client_desc* desc, shc_client** client) {
  if (client == nullptr) return SetNullArgumentError("place for the client");
  *client = nullptr;
  const shc_client_desc defaults{sizeof(defaults)};
  const auto checked = ReadGrownStruct(desc == nullptr ? &defaults : desc, "shc_client_desc",
                                       offsetof(shc_client_desc, reconnect_ms));
  if (!checked.ok()) return SetLastError(checked.status());
  auto made = Client::Make(*checked);
  if (!made.ok()) return SetLastError(made.status());
  *client = new shc_client{*std::move(made)};
  return SHC_OK;
}

void shc_client_destroy(shc_client* client) {
  if (client == nullptr || IsProcessEnding()) return;
  if (client->self->Close()) delete client;
}

shc_status shc_client_flush(shc_client* client, uint32_t timeout_ms) {
  if (IsProcessEnding()) return SHC_CANCELLED;
  return client == nullptr ? SetNullArgumentError("client")
                           : SetLastError(client->self->Flush(timeout_ms));
}

shc_status shc_client_sync(shc_client* client, uint32_t timeout_ms) {
  if (IsProcessEnding()) return SHC_CANCELLED;
  return client == nullptr ? SetNullArgumentError("client")
                           : SetLastError(client->self->Sync(timeout_ms));
}

void shc_result_release(const shc_result* result) { delete static_cast<const Result*>(result); }

const shc_result* shc_get(shc_client* client, const shc_profile* profile,
                          const shc_request* request, uint32_t timeout_ms) {
  if (const shc_result* refusal = ErrorResultIfInvalid(client, request)) return refusal;
  return new Result(client->self->Get(OrDefault(profile), *request, timeout_ms));
}

shc_status shc_get_many(shc_client* client, const shc_profile* profile, const shc_request* requests,
                        size_t count, uint32_t timeout_ms, shc_callback callback, void* user) {
  if (client == nullptr) return SetNullArgumentError("client");
  if (callback == nullptr) return SetNullArgumentError("callback");
  return SetLastError(client->self->GetMany(
      OrDefault(profile), requests, count, timeout_ms,
      [&](size_t index, Result result) { callback(user, index, new Result(std::move(result))); }));
}

const shc_result* shc_try_get(shc_client* client, const shc_profile* profile,
                              const shc_request* request, uint32_t timeout_ms,
                              shc_callback callback, void* user) {
  if (const shc_result* refusal = ErrorResultIfInvalid(client, request)) return refusal;
  return new Result(client->self->TryGet(OrDefault(profile), *request, timeout_ms, callback, user));
}

void shc_cancel(shc_client* client, const void* group) {
  if (client != nullptr && !IsProcessEnding()) client->self->Cancel(group);
}

shc_status shc_source_read(const shc_source_desc* desc, const shc_source** source) {
  if (source == nullptr) return SetNullArgumentError("place for the source");
  absl::StatusOr<std::unique_ptr<Source>> read = Source::Read(desc);
  *source = read.ok() ? read->release() : nullptr;
  return SetLastError(read.status());
}

void shc_source_release(const shc_source* source) { delete static_cast<const Source*>(source); }

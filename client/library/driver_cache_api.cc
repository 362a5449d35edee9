// The functions of shadercache.h for driver caches.

#include "client/library/api_support.h"
#include "client/library/part_fetch.h"
#include "client/library/sized.h"
#include "client/rpc/driver_cache_exchange.h"
#include "proto/driver_cache_checks.h"
#include "proto/valid_utf8.h"

namespace shadercache::library {
namespace {

struct DriverCacheCall {
  const Connection* daemon;
  v1::DriverCacheName name;
};

void SetDriver(const shc_vulkan_cache_desc& desc, v1::DriverCacheName& name) {
  v1::VulkanDriver& driver = *name.mutable_vulkan();
  driver.set_vendor_id(desc.vendor_id);
  driver.set_device_id(desc.device_id);
  driver.set_driver_version(desc.driver_version);
  driver.set_pipeline_cache_uuid(desc.pipeline_cache_uuid, sizeof(desc.pipeline_cache_uuid));
}

void SetDriver(const shc_d3d12_cache_desc& desc, v1::DriverCacheName& name) {
  v1::D3d12Driver& driver = *name.mutable_d3d12();
  driver.set_vendor_id(desc.vendor_id);
  driver.set_device_id(desc.device_id);
  driver.set_sub_sys_id(desc.sub_sys_id);
  driver.set_revision(desc.revision);
  driver.set_driver_version(desc.driver_version);
}

template <typename Desc>
absl::StatusOr<DriverCacheCall> Prepare(const shc_client* client, const Desc* desc,
                                        bool has_slot = true) {
  if (client == nullptr) return absl::InvalidArgumentError("the client is NULL");
  RETURN_IF_ERROR(CheckStruct(desc, "cache's desc").status());
  DriverCacheCall call{};
  call.name.set_application(ValidUtf8(OrEmpty(desc->application)));
  call.name.set_slot(has_slot ? ValidUtf8(OrEmpty(desc->slot)) : "none");
  SetDriver(*desc, call.name);
  RETURN_IF_ERROR(CheckName(call.name));
  ASSIGN_OR_RETURN(call.daemon, client->self->daemon());
  return call;
}

const shc_result* Fetch(const shc_client* client, const absl::StatusOr<DriverCacheCall>& call,
                        uint32_t timeout_ms) {
  if (!call.ok()) return ErrorResult(call.status());
  v1::FetchDriverCacheRequest request;
  *request.mutable_name() = call->name;
  absl::StatusOr<std::string> data =
      FetchDriverCache(*call->daemon, request, client->self->LimitsFor(timeout_ms));
  return new Result(data.ok() ? Result::OfBytes(*std::move(data), SHC_ORIGIN_DAEMON)
                              : Result::OfFailure(data.status()));
}

}  // namespace
}  // namespace shadercache::library

using namespace shadercache;
using namespace shadercache::library;

const shc_result* shc_vulkan_cache_fetch(shc_client* client, const shc_vulkan_cache_desc* desc,
                                         uint32_t timeout_ms) {
  return Fetch(client, Prepare(client, desc), timeout_ms);
}

shc_status shc_vulkan_pipelines_fetch(shc_client* client, const shc_vulkan_cache_desc* desc,
                                      uint32_t timeout_ms, shc_callback callback, void* user) {
  if (callback == nullptr) return SetNullArgumentError("callback");
  const absl::StatusOr<DriverCacheCall> call = Prepare(client, desc, /*has_slot=*/false);
  if (!call.ok()) return SetLastError(call.status());
  v1::ListPartsRequest request;
  request.set_application(call->name.application());
  *request.mutable_driver() = call->name.vulkan();
  const CallLimits limits = client->self->LimitsFor(timeout_ms);
  PartFetch parts(*call->daemon, client->self->place_of_parts(), request);
  absl::Status status = parts.List(limits);
  size_t count = 0;
  status.Update(parts.Fetch(
      limits, [&](Result part) { callback(user, count++, new Result(std::move(part))); }));
  if (status.ok() && count == 0)
    status =
        absl::NotFoundError("the daemon has built no pipeline for this application and driver");
  return SetLastError(StatusOf(status), status.message());
}

shc_status shc_vulkan_cache_publish(shc_client* client, const shc_vulkan_cache_desc* desc,
                                    uint32_t timeout_ms, shc_merge merge, void* user) {
  if (merge == nullptr) return SetNullArgumentError("function that merges");
  const absl::StatusOr<DriverCacheCall> call = Prepare(client, desc);
  if (!call.ok()) return SetLastError(call.status());
  shc_status merging = SHC_OK;
  const auto merge_with = [&](std::string_view theirs) -> absl::StatusOr<std::string_view> {
    const void* merged = nullptr;
    size_t size = 0;
    merging = merge(user, theirs.data(), theirs.size(), &merged, &size);
    if (merging != SHC_OK) return absl::InternalError("merging the caches failed");
    return std::string_view(static_cast<const char*>(merged), merged == nullptr ? 0 : size);
  };
  const absl::Status status = PublishDriverCache(*call->daemon, call->name, merge_with,
                                                 client->self->LimitsFor(timeout_ms));
  return SetLastError(merging != SHC_OK ? merging : StatusOf(status), status.message());
}

const shc_result* shc_d3d12_cache_fetch(shc_client* client, const shc_d3d12_cache_desc* desc,
                                        uint32_t timeout_ms) {
  return Fetch(client, Prepare(client, desc), timeout_ms);
}

shc_status shc_d3d12_cache_publish(shc_client* client, const shc_d3d12_cache_desc* desc,
                                   const void* data, size_t size, uint32_t timeout_ms) {
  if (data == nullptr || size == 0) return SetLastError(SHC_INVALID_ARGUMENT, "the blob is empty");
  const absl::StatusOr<DriverCacheCall> call = Prepare(client, desc);
  if (!call.ok()) return SetLastError(call.status());
  const absl::Status status =
      ReplaceDriverCache(*call->daemon, call->name, {static_cast<const char*>(data), size},
                         client->self->LimitsFor(timeout_ms));
  return SetLastError(StatusOf(status), status.message());
}

#include "server/cache/driver_caches.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/driver_cache_checks.h"

namespace shadercache {
namespace {

// Both as docs/formats.md gives them.

std::string DriverOf(const v1::DriverCacheName& name) {
  if (name.has_d3d12()) {
    const v1::D3d12Driver& driver = name.d3d12();
    return absl::StrCat("d3d12 ", driver.vendor_id(), " ", driver.device_id(), " ",
                        driver.sub_sys_id(), " ", driver.revision(), " ", driver.driver_version());
  }
  const v1::VulkanDriver& driver = name.vulkan();
  return absl::StrCat("vulkan ", driver.vendor_id(), " ", driver.device_id(), " ",
                      driver.driver_version(), " ", driver.pipeline_cache_uuid());
}

Digest KeyOfDriverCache(const v1::DriverCacheName& name) {
  return Digest::Of(absl::StrCat("shadercache driver cache 1\n",
                                 Digest::Of(name.application()).bytes(),
                                 Digest::Of(name.slot()).bytes(), DriverOf(name)));
}

}  // namespace

absl::StatusOr<std::optional<Digest>> DriverCaches::Current(const Digest& key) const {
  const absl::StatusOr<Record> record = store_.Get(key);
  if (absl::IsUnavailable(record.status())) return record.status();
  if (!record.ok() || record->blobs.empty() || !store_.HasBlob(record->blobs.front()))
    return std::nullopt;
  return record->blobs.front();
}

absl::StatusOr<DriverCaches::Cache> DriverCaches::Fetch(const v1::DriverCacheName& name) {
  RETURN_IF_ERROR(CheckName(name));
  const Digest key = KeyOfDriverCache(name);
  // A publisher may replace the bytes between the two reads.
  for (std::optional<Digest> tried;;) {
    ASSIGN_OR_RETURN(const std::optional<Digest> digest, Current(key));
    if (!digest || digest == std::exchange(tried, digest)) break;
    absl::StatusOr<std::string> data = store_.GetBlob(*digest);
    if (absl::IsUnavailable(data.status())) return data.status();
    if (!data.ok() || !CheckHeader(name, *data).ok()) continue;
    store_.Touch(key);
    return Cache{*digest, *std::move(data)};
  }
  return absl::NotFoundError("nobody has published a cache for this application and driver");
}

absl::Status DriverCaches::Admit(const v1::DriverCacheName& name, uint64_t bytes) const {
  RETURN_IF_ERROR(CheckName(name));
  if (max_bytes_ == 0) {
    return absl::FailedPreconditionError(
        "the daemon takes no driver caches; start it with --max-driver-cache");
  }
  if (bytes <= max_bytes_) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the driver cache has ", bytes, " bytes, and the daemon's --max-driver-cache is ", max_bytes_,
      "; spread it over more slots"));
}

absl::Status DriverCaches::Publish(const v1::DriverCacheName& name, const Cache& cache,
                                   std::string_view replaces) {
  RETURN_IF_ERROR(CheckHeader(name, cache.data));
  const Digest key = KeyOfDriverCache(name);
  const MutexLock lock(publishing_);
  ASSIGN_OR_RETURN(const std::optional<Digest> current, Current(key));
  if (!name.has_d3d12() && current && current->view() != replaces) {
    return absl::AbortedError("another publisher came between");
  }
  const Store::Blob blob{cache.digest, cache.data};
  const absl::Status stored =
      store_.Put(key, RecordKind::kDriverCache, name.SerializeAsString(), {&blob, 1}, {});
  return absl::IsResourceExhausted(stored) ? absl::FailedPreconditionError(stored.message())
                                           : stored;
}

}  // namespace shadercache

#include "client/rpc/driver_cache_exchange.h"

#include "client/rpc/retry.h"
#include "proto/conversions.h"
#include "proto/driver_cache_checks.h"

namespace shadercache {
namespace {

constexpr Method<v1::FetchDriverCacheRequest, v1::FetchDriverCacheResponse> kFetch{
    "/shadercache.v1.DriverCaches/Fetch"};
constexpr Method<v1::PublishDriverCacheRequest, v1::PublishDriverCacheResponse> kPublish{
    "/shadercache.v1.DriverCaches/Publish"};

absl::Status CheckDriverHeader(const v1::DriverCacheName& name, std::string_view data) {
  const absl::Status fits = CheckHeader(name, data);
  return fits.ok() ? fits : absl::DataLossError(fits.message());
}

absl::StatusOr<std::string> FetchOnce(const Connection& connection,
                                      const v1::FetchDriverCacheRequest& request,
                                      const CallLimits& limits) {
  std::string data;
  std::string digest;
  const auto take = [&](const v1::FetchDriverCacheResponse& part) {
    digest = part.digest().sha256();
    return data.append(part.chunk()).size() <= kMaxBlobBytes;
  };
  RETURN_IF_ERROR(connection.Stream(kFetch, request, limits, take));
  if (Digest::Of(data).view() != digest)
    return absl::DataLossError("the driver cache that arrived does not match its digest");
  RETURN_IF_ERROR(CheckDriverHeader(request.name(), data));
  return data;
}

// `current` is the daemon's cache, which `data` replaces.
absl::Status Send(const Connection& connection, const v1::DriverCacheName& name,
                  std::string_view data, std::string_view current, const CallLimits& limits) {
  if (data.size() > kMaxBlobBytes) {
    return absl::FailedPreconditionError(
        "the driver cache is over the limit of 64 MiB; spread it over more slots");
  }
  RETURN_IF_ERROR(CheckDriverHeader(name, data));
  if (data == current) return absl::OkStatus();
  v1::PublishDriverCacheRequest request;
  *request.mutable_name() = name;
  *request.mutable_digest() = DigestProtoOf(data);
  if (!current.empty()) request.set_replaces(Digest::Of(current).bytes());
  return connection.SendChunks(kPublish, request, data, limits);
}

absl::Status PublishOnce(const Connection& connection, const v1::DriverCacheName& name,
                         const MergeDriverCache& merge, const CallLimits& limits) {
  v1::FetchDriverCacheRequest request;
  *request.mutable_name() = name;
  request.set_only_published(true);
  absl::StatusOr<std::string> current = FetchOnce(connection, request, limits);
  if (absl::IsNotFound(current.status())) current.emplace();
  RETURN_IF_ERROR(current.status());
  ASSIGN_OR_RETURN(const std::string_view merged, merge(*current));
  return Send(connection, name, merged, *current, limits);
}

}  // namespace

absl::StatusOr<std::string> FetchDriverCache(const Connection& connection,
                                             const v1::FetchDriverCacheRequest& request,
                                             const CallLimits& limits) {
  absl::StatusOr<std::string> data;
  RETURN_IF_ERROR(RetryWhileUnavailable(connection, limits, [&] {
    return (data = FetchOnce(connection, request, limits)).status();
  }));
  return data;
}

absl::Status PublishDriverCache(const Connection& connection, const v1::DriverCacheName& name,
                                const MergeDriverCache& merge, const CallLimits& limits) {
  for (Retry retry(limits);;) {
    absl::Status status = RetryWhileUnavailable(
        connection, limits, [&] { return PublishOnce(connection, name, merge, limits); });
    if (!absl::IsAborted(status)) return status;
    if (!retry.Pause()) return absl::DeadlineExceededError("other publishers kept coming between");
  }
}

absl::Status ReplaceDriverCache(const Connection& connection, const v1::DriverCacheName& name,
                                std::string_view data, const CallLimits& limits) {
  return RetryWhileUnavailable(connection, limits,
                               [&] { return Send(connection, name, data, "", limits); });
}

}  // namespace shadercache

#include "client/library/part_fetch.h"

#include <set>

#include "client/rpc/pipeline_calls.h"
#include "proto/driver_cache_checks.h"

namespace shadercache::library {
namespace {

// The daemon replaces a small part when it adds to it.
constexpr int kMaxListings = 3;

}  // namespace

absl::Status PartFetch::List(const CallLimits& limits) {
  const absl::StatusOr<v1::ListPartsResponse> listed = ListParts(daemon_, request_, limits);
  is_listed_ = listed.ok();
  parts_ = is_listed_ ? std::vector(listed->parts().begin(), listed->parts().end()) : local_.List();
  if (is_listed_) local_.KeepOnly(parts_);
  return listed.status();
}

absl::Status PartFetch::Fetch(const CallLimits& limits, const std::function<void(Result)>& take) {
  v1::DriverCacheName name;
  *name.mutable_vulkan() = request_.driver();
  std::set<uint64_t> taken;
  for (int listings = 1;; ++listings) {
    for (const v1::CachePart& part : parts_) {
      if (std::optional<Result> here =
              taken.contains(part.xxh3()) ? std::nullopt : local_.Read(part)) {
        taken.insert(part.xxh3());
        take(*std::move(here));
      }
    }
    absl::Status status;
    for (const v1::CachePart& part : parts_) {
      if (!is_listed_ || taken.contains(part.xxh3())) continue;
      absl::StatusOr<std::string> data = FetchPart(daemon_, request_, part, limits);
      if (data.ok() && !CheckHeader(name, *data).ok())
        data = absl::DataLossError("a part of the pipeline cache is for another driver");
      status.Update(data.status());
      if (absl::IsNotFound(data.status()) || absl::IsDataLoss(data.status())) continue;
      RETURN_IF_ERROR(data.status());
      taken.insert(part.xxh3());
      local_.Write(part, *data);
      // The file's memory is the system's to page out.
      std::optional<Result> kept = local_.Read(part);
      Result result =
          kept ? *std::move(kept) : Result::OfBytes(*std::move(data), SHC_ORIGIN_DAEMON);
      result.origin = SHC_ORIGIN_DAEMON;
      take(std::move(result));
    }
    if (!absl::IsNotFound(status) || listings == kMaxListings) return status;
    RETURN_IF_ERROR(List(limits));
  }
}

}  // namespace shadercache::library

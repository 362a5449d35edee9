#include "client/layer/fetched_caches.h"

#include <absl/strings/str_cat.h>

#include "client/library/part_fetch.h"
#include "client/rpc/driver_cache_exchange.h"
#include "proto/valid_utf8.h"

namespace shadercache::layer {
namespace {

// A daemon that is slower than this to answer is taken to be stuck.
constexpr uint32_t kListTimeoutMs = 2000;
constexpr uint32_t kDownloadTimeoutMs = 3'600'000;

}  // namespace

void FetchedCaches::Fetch(const v1::VulkanDriver& driver, const std::stop_token& stop,
                          const std::function<void()>& between_parts) {
  const auto limits = [&](uint32_t timeout_ms) {
    CallLimits within = client_.LimitsFor(timeout_ms);
    within.stop = stop;
    return within;
  };
  const auto note_list = [this](bool has_parts) {
    const MutexLock lock(mutex_);
    has_parts_ = has_parts;
    changed_.notify_all();
  };
  const auto fetch = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Connection* const daemon, client_.daemon());
    v1::ListPartsRequest request;
    request.set_application(ShortName(settings_.application));
    *request.mutable_driver() = driver;
    request.set_swapped(settings_.swap);
    library::PartFetch parts(*daemon, client_.place_of_parts(), request);
    absl::Status status = parts.List(limits(kListTimeoutMs));
    const bool is_answering = !absl::IsUnavailable(status) && !absl::IsDeadlineExceeded(status);
    note_list(!parts.parts().empty());
    status.Update(parts.Fetch(limits(kDownloadTimeoutMs), [&](library::Result part) {
      Add(std::move(part));
      between_parts();
    }));
    if (!is_answering) return status;
    v1::FetchDriverCacheRequest published;
    published.mutable_name()->set_application(request.application());
    published.mutable_name()->set_slot(ShortName(settings_.slot));
    *published.mutable_name()->mutable_vulkan() = driver;
    published.set_only_published(true);
    absl::StatusOr<std::string> data = FetchDriverCache(
        *daemon, published, limits(std::max(kListTimeoutMs, settings_.fetch_wait_ms)));
    if (!data.ok()) return status.ok() && parts.parts().empty() ? data.status() : status;
    Add(library::Result::OfBytes(*std::move(data), SHC_ORIGIN_DAEMON));
    return status;
  };
  const absl::Status status = fetch();
  const MutexLock lock(mutex_);
  has_parts_ = has_parts_.value_or(false);
  is_done_ = true;
  trouble_ = std::string(status.message());
  changed_.notify_all();
}

void FetchedCaches::Add(library::Result data) {
  const MutexLock lock(mutex_);
  if (is_taken_) return;
  bytes_ += data.size;
  if (data.origin == SHC_ORIGIN_DAEMON) downloaded_bytes_ += data.size;
  data_.push_back(std::move(data));
}

bool FetchedCaches::HasParts() const {
  const MutexLock lock(mutex_);
  while (!has_parts_) changed_.wait(mutex_);
  return *has_parts_;
}

void FetchedCaches::Await(Deadline deadline) const {
  const MutexLock lock(mutex_);
  while (!is_done_ && Now() < deadline) changed_.wait_until(mutex_, deadline);
}

std::vector<library::Result> FetchedCaches::Take() {
  Await(Now() + std::chrono::milliseconds(settings_.fetch_wait_ms));
  const MutexLock lock(mutex_);
  is_taken_ = true;
  return std::move(data_);
}

std::string FetchedCaches::Summary() const {
  const MutexLock lock(mutex_);
  std::string text = bytes_ == 0 ? "none fetched" : absl::StrCat("fetched ", bytes_, " bytes");
  if (bytes_ > downloaded_bytes_)
    absl::StrAppend(&text, " (", bytes_ - downloaded_bytes_, " from the local cache)");
  if (!trouble_.empty()) absl::StrAppend(&text, " (", trouble_, ")");
  return text;
}

}  // namespace shadercache::layer

#include "server/monitor/request_log.h"

#include <bit>
#include <ctime>

#include "proto/identity/checksum.h"
#include "proto/size_limits.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

constexpr time_t kSecondsBetweenListedHits = 600;
// These hold between two calls of `Take`. The first keeps listing from slowing a flood of hits, and
// the second bounds the memory while the store cannot be written.
constexpr size_t kMaxEngineHits = 20'000;
constexpr size_t kMaxWaitingBytes = 64 * kMiB;

}  // namespace

uint64_t RequestLog::StampOf(const RequestLabels& request) {
  return std::rotl(Xxh3(request.project), 1) ^ Xxh3(request.name) ^
         static_cast<uint64_t>(2 * (std::time(nullptr) / kSecondsBetweenListedHits) +
                               (request.is_farm ? 1 : 0));
}

bool RequestLog::AddHit(const RequestLabels& request) {
  if (request.job == 0 && engine_hits_.load(std::memory_order_relaxed) >= kMaxEngineHits)
    return false;
  if (request.job == 0) ++engine_hits_;
  Add(request, {});
  return true;
}

void RequestLog::AddMiss(const RequestLabels& request, const v1::MissReason& reason) {
  internal::RequestRecord record;
  record.set_result(internal::RequestRecord::RESULT_MISS);
  *record.mutable_miss() = reason;
  Add(request, std::move(record));
}

void RequestLog::AddError(const RequestLabels& request, std::string_view message) {
  internal::RequestRecord record;
  record.set_result(internal::RequestRecord::RESULT_ERROR);
  // The start of a compiler's message says the most.
  record.set_message(ValidUtf8(std::string(message.substr(0, kMaxNameBytes))));
  Add(request, std::move(record));
}

void RequestLog::Add(const RequestLabels& request, internal::RequestRecord record) {
  record.set_time(std::time(nullptr));
  record.set_project(request.project.size() > kMaxNameBytes ? ShortName(request.project)
                                                            : request.project);
  record.set_name(request.name.size() > kMaxNameBytes ? ShortName(request.name)
                                                      : std::string(request.name));
  if (request.key != nullptr) record.set_key(request.key->bytes());
  record.set_is_farm(request.is_farm);
  record.set_job(request.job);
  const size_t bytes = sizeof(record) + 2 * record.ByteSizeLong();
  const MutexLock lock(mutex_);
  bytes_ += bytes;
  if (bytes_ <= kMaxWaitingBytes) records_.push_back(std::move(record));
}

std::vector<internal::RequestRecord> RequestLog::Take() {
  const MutexLock lock(mutex_);
  bytes_ = 0;
  engine_hits_ = 0;
  return std::exchange(records_, {});
}

}  // namespace shadercache

#include "client/library/local_sync.h"

#include <map>

#include "client/library/result.h"
#include "client/net/log.h"
#include "proto/conversions.h"

namespace shadercache::library {
namespace {

local::Withdrawn WithdrawnBy(const v1::ListInvalidationsResponse& log, uint64_t after) {
  local::Withdrawn withdrawn{.all = after < log.trimmed_through()};
  // Digests are grouped by size, so that few shaders need hashing.
  std::map<uint64_t, absl::flat_hash_set<Digest>> wrong;
  for (const v1::Invalidation& invalidation : log.invalidations()) {
    withdrawn.request_ids.insert(Digest::Trusted(invalidation.request_id()));
    withdrawn.daemon_keys.insert(Digest::Trusted(invalidation.key()));
    for (const v1::Digest* artifact : {&invalidation.wrong(), &invalidation.unproved()}) {
      if (artifact->size_bytes() > 0) wrong[artifact->size_bytes()].insert(NameOf(*artifact));
    }
  }
  if (wrong.empty()) return withdrawn;
  withdrawn.by_value = [wrong = std::move(wrong)](std::string_view value) {
    const std::string_view code = Result::CodeIn(value);
    const auto alike = wrong.find(code.size());
    return alike != wrong.end() && alike->second.contains(Digest::Of(code));
  };
  return withdrawn;
}

}  // namespace

LocalSync::LocalSync(local::Cache& cache, ChannelSet& channels, Deadline deadline)
    : cache_(cache), channels_(channels), deadline_(deadline), from_(cache.Position()) {
  if (from_) reader_.emplace(channels, from_->number, deadline);
}

bool LocalSync::Advance() {
  if (reader_) {
    if (!reader_->Advance()) return false;
    status_ = reader_->log.status();
    if (!status_.ok()) return true;
    const v1::ListInvalidationsResponse& log = *reader_->log;
    if (*from_ != local::Cache::kUnknownPosition && log.epoch() != from_->epoch)
      Log(LogLevel::kInfo,
          "the local cache starts afresh, since the daemon has another store or toolchain");
    cache_.ApplyLog(*from_, {log.epoch(), log.invalidation_head()}, WithdrawnBy(log, from_->number),
                    started_);
    unreported_ = cache_.TakeHits();
    reader_.reset();
  }
  while (status_.ok() && (report_ != nullptr || !unreported_.empty())) {
    if (report_ == nullptr) {
      const size_t count = std::min(unreported_.size(), kMaxBatchItems);
      report_ = StartReport(channels_, std::span(unreported_).last(count), deadline_);
      unreported_.resize(unreported_.size() - count);
    }
    if (!report_->Advance()) return false;
    status_ = std::exchange(report_, nullptr)->status();
  }
  return true;
}

}  // namespace shadercache::library

#pragma once

#include "client/rpc/cache_calls.h"
#include "storage/local/cache.h"

namespace shadercache::library {

/// Drops from the local cache what the daemon has withdrawn, and then reports the cache's hits.
class LocalSync final : public Operation {
 public:
  LocalSync(local::Cache& cache, ChannelSet& channels, Deadline deadline);

  bool Advance() override;
  Deadline wake_time() const override { return deadline_; }
  /// Once it is done.
  const absl::Status& status() const { return status_; }

 private:
  local::Cache& cache_;
  ChannelSet& channels_;
  const Deadline deadline_;
  const Deadline started_ = Now();
  // Empty if the cache is.
  const std::optional<local::LogPosition> from_;
  std::optional<LogReader> reader_;
  std::vector<std::pair<Digest, uint32_t>> unreported_;
  std::unique_ptr<Rpc> report_;
  absl::Status status_;
};

}  // namespace shadercache::library

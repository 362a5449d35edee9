#pragma once

#include "base/periodic_task.h"
#include "server/fleet/leases.h"
#include "server/fleet/shared_tier.h"

namespace shadercache {

struct FleetSettings {
  BucketAddress bucket;
  std::optional<Valkey::Address> valkey;
};

/// This daemon's ties to others, and the threads that keep them.
struct Fleet {
  /// Returns when it has caught up with the fleet's log, or has found the bucket to be away.
  Fleet(const FleetSettings& settings, const Toolset& tools, EntryCache& cache);
  ~Fleet() { Stop(); }

  /// What is owed stays so. No task runs and no lease calls back after it.
  void Stop();

  /// Sends this daemon's directives now, and tells the others.
  absl::Status Sync();
  /// Whether work can be shared, which takes both servers.
  bool coordinates() const { return link.is_up() && valkey && valkey->link().is_up(); }

  /// Starts each key in Valkey, so that fleets can share one.
  const std::string prefix;
  /// Random for each run of the daemon.
  const std::string name;
  Bucket bucket;
  LinkState link;
  ThreadPool pool;
  FleetLog log;
  SharedTier tier;
  /// Both or neither.
  std::optional<Valkey> valkey;
  std::optional<Leases> leases;

 private:
  void TendValkey();

  std::atomic<uint64_t> announced_ = 0;
  std::string notice_;
  std::array<PeriodicTask, 4> loops_;
};

}  // namespace shadercache

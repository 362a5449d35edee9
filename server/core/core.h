#pragma once

#include <chrono>

#include "server/access/authenticator.h"
#include "server/cache/ban_sweeper.h"
#include "server/cache/driver_caches.h"
#include "server/cache/pin_upgrade.h"
#include "server/cache/reverifier.h"
#include "server/checks/background_checks.h"
#include "server/farm/errand_runner.h"
#include "server/farm/foreman.h"
#include "server/monitor/history.h"

namespace shadercache {

uint64_t HashOfTools(const Toolset& tools);

/// The parts of the daemon that its RPCs and routes work with.
struct Core {
  struct Options {
    Scheduler::Options scheduling;
    uint64_t max_disk_bytes = 0;
    uint64_t max_driver_cache = 0;
    size_t max_projects = 0;
    std::optional<FleetSettings> fleet;
  };

  Core(Toolset probed, std::unique_ptr<EntryCache> opened, std::unique_ptr<Authenticator> keeper,
       const Options& options);
  ~Core() { Stop(); }

  /// Ends all work. No answer is delivered after it.
  void Stop();
  /// At the start it waits for the probe of the device.
  v1::Stats Stats();
  /// As cache.proto has it.
  uint64_t epoch() const { return cache->store().identity() ^ tools_hash; }

  const Toolset tools;
  const std::unique_ptr<EntryCache> cache;
  const std::unique_ptr<Authenticator> authenticator;
  const uint64_t max_disk_bytes;
  const std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  const uint64_t tools_hash = HashOfTools(tools);
  DriverCaches driver_caches;
  Counters counters;
  History history{counters, cache->store()};
  /// Null for a daemon that works alone.
  const std::unique_ptr<Fleet> fleet;
  WorkerPools pools;
  EntryChecker checker{tools, *cache, counters};
  RequiredSmokeTests required_smoke_tests{tools, *cache, checker, pools};
  BackgroundChecks background_checks{tools, *cache, checker, pools};
  Dispatcher dispatcher;
  Reverifier reverifier;
  JobBook jobs;
  /// Both are null without Valkey.
  const std::unique_ptr<ErrandBoard> board;
  const std::unique_ptr<ErrandRunner> runner;
  Foreman foreman;
  PinUpgrade pin_upgrade;
  BanSweeper ban_sweeper{*cache};
};

}  // namespace shadercache

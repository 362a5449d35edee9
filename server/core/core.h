#pragma once

#include "server/access/authenticator.h"
#include "server/admin/pin_upgrade.h"
#include "server/admin/reverifier.h"
#include "server/cache/driver_caches.h"
#include "server/checks/background_checks.h"
#include "server/farm/job_intake.h"
#include "server/farm/job_runner.h"
#include "server/farm/shader_executor.h"
#include "server/lists/lister.h"
#include "server/monitor/history.h"
#include "server/pipelines/pipeline_farm.h"

namespace shadercache {

/// Builds the parts of the daemon, each from those above it, for the RPCs and routes to work with.
struct Core {
  /// What connects a daemon to a fleet. By default it works alone.
  struct Remote {
    std::function<std::unique_ptr<RemoteCache>(EntryCache&, const ServingPolicy&)> make_cache =
        [](EntryCache&, const ServingPolicy&) { return std::make_unique<RemoteCache>(); };
    /// Called after `make_cache`. `window` is how many shaders keep the workers busy.
    std::function<std::unique_ptr<WorkQueue>(const Toolset&, Dispatcher&, size_t window)>
        make_queue =
            [](const Toolset&, Dispatcher&, size_t) { return std::make_unique<WorkQueue>(); };
  };

  struct Options {
    Scheduler::Options scheduling;
    uint64_t max_disk_bytes = 0;
    uint64_t max_driver_cache = 0;
    size_t max_projects = 0;
    Remote remote;
    PipelineFarm::Options pipelines;
  };

  Core(Toolset probed, std::unique_ptr<EntryCache> opened, std::unique_ptr<Authenticator> access,
       const Options& options);
  ~Core() { Stop(); }

  /// Ends all work. No answer is delivered after it.
  void Stop();

  /// At the start it waits for the probe of the device.
  v1::Stats Stats();
  /// Likewise, with what is stored and built, and with only the grant's projects by name.
  v1::Stats StatsFor(const Grant& grant);
  /// As cache.proto has them.
  uint64_t epoch() const { return data.identity() ^ tools_hash; }
  uint64_t invalidation_head() const { return data.revocations().head(); }

  const Toolset tools;
  const uint64_t tools_hash;
  const uint64_t max_disk_bytes;
  const std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  const std::unique_ptr<Authenticator> authenticator;
  Counters counters;

  const std::unique_ptr<EntryCache> local;
  DataFolder& data = local->data();
  ServingPolicy policy{data.revocations(), *tools.device};
  const std::unique_ptr<RemoteCache> remote;
  TieredCache cache{tools, *local, *remote, policy};
  MissDiagnosis diagnosis{cache};
  DriverCaches driver_caches;
  History history{counters, data.store()};

  WorkerPools pools;
  DeviceChecker checker{cache, counters};
  EntryBuilder builder{cache, diagnosis, counters};
  Dispatcher dispatcher;
  BackgroundChecks background_checks{cache, checker, pools};
  Reverifier reverifier;
  PinUpgrade pin_upgrade{cache, dispatcher};

  JobStore jobs{data, counters};
  JobIntake intake{cache, jobs};
  const std::unique_ptr<WorkQueue> work_queue;
  ShaderExecutor shader_executor;
  JobRunner job_runner{jobs, {{internal::Task::kShader, &shader_executor}}};

  PipelineFarm pipelines;
  Lister lists{cache, counters.log(), pipelines, max_disk_bytes};
};

}  // namespace shadercache

#include "server/core/core.h"

#include "base/sandbox.h"
#include "server/cache/catalogue.h"

namespace shadercache {

uint64_t HashOfTools(const Toolset& tools) {
  std::string all = tools.toolchains.front().fingerprint();
  if (tools.newest != 0) all += tools.toolchains[tools.newest].fingerprint();
  for (const std::string& front_end : tools.front_end_fingerprints) all += front_end;
  return catalogue::TagOf(Digest::Of(all));
}

Core::Core(Toolset probed, std::unique_ptr<EntryCache> opened,
           std::unique_ptr<Authenticator> keeper, const Options& options)
    : tools(std::move(probed)),
      cache(std::move(opened)),
      authenticator(std::move(keeper)),
      max_disk_bytes(options.max_disk_bytes),
      driver_caches(cache->store(), options.max_driver_cache),
      counters(options.max_projects),
      fleet(options.fleet ? std::make_unique<Fleet>(*options.fleet, tools, *cache) : nullptr),
      pools(options.scheduling),
      dispatcher(tools, *cache, fleet.get(), pools.compile, required_smoke_tests, counters),
      reverifier(tools, *cache, dispatcher, options.scheduling.workers),
      jobs(cache->store(), cache->outbox(), counters),
      board(fleet && fleet->valkey ? std::make_unique<ErrandBoard>(tools, *fleet) : nullptr),
      runner(board ? std::make_unique<ErrandRunner>(tools, dispatcher, *fleet,
                                                    4 * options.scheduling.workers)
                   : nullptr),
      foreman(tools, *cache, dispatcher, jobs, board.get(), 4 * options.scheduling.workers),
      pin_upgrade(tools, *cache, fleet.get(), dispatcher, 4 * options.scheduling.workers) {}

void Core::Stop() {
  tools.device->Interrupt();
  background_checks.Stop();
  ban_sweeper.Stop();
  pin_upgrade.Stop();
  foreman.Stop();
  if (board != nullptr) board->Stop();
  if (runner != nullptr) runner->Stop();
  if (fleet != nullptr) fleet->Stop();
  pools.Stop();
}

v1::Stats Core::Stats() {
  const DeviceInfo& device = tools.device->Await();
  // Before the counts, so that they hold every check once none is left to wait for.
  const uint64_t smoke_tests_waiting = background_checks.waiting();
  v1::Stats stats = counters.Snapshot();
  stats.set_smoke_tests_waiting(smoke_tests_waiting);
  const Store::Usage usage = cache->store().usage();
  stats.set_entries(usage.totals.records[static_cast<size_t>(RecordKind::kShader)]);
  stats.set_driver_caches(usage.totals.records[static_cast<size_t>(RecordKind::kDriverCache)]);
  stats.set_disk_bytes(usage.file_bytes);
  stats.set_max_disk_bytes(max_disk_bytes);
  stats.set_evictions(usage.evictions);
  const Scheduler::Load load = pools.compile.load();
  stats.set_queued(load.queued);
  stats.set_running(load.running);
  stats.set_workers(load.workers);
  stats.set_worker_restarts(load.restarts);
  for (const Scheduler* pool : {&pools.device, &pools.background}) {
    const Scheduler::Load on_device = pool->load();
    stats.set_device_jobs(stats.device_jobs() + on_device.queued + on_device.running);
    stats.set_worker_restarts(stats.worker_restarts() + on_device.restarts);
  }
  stats.set_farm_backlog(jobs.backlog());
  if (fleet != nullptr) *stats.mutable_shared_tier() = fleet->tier.Describe();
  if (board != nullptr) *stats.mutable_valkey() = fleet->valkey->link().Describe();
  if (device.setting) *stats.mutable_device() = device.setting->device();
  stats.set_no_device_reason(device.no_device_reason);
  stats.mutable_toolchains()->Add(tools.toolchains.begin(), tools.toolchains.end());
  *stats.mutable_front_ends() = tools.job.front_ends();
  if (const v1::Reverification sweep = reverifier.progress(); sweep.ByteSizeLong() > 0)
    *stats.mutable_reverification() = sweep;
  stats.set_denied(authenticator->refusals());
  stats.set_access_error(authenticator->error());
  stats.set_sandbox_gap(SandboxGap());
  stats.set_version(SHADERCACHE_VERSION);
  stats.set_uptime_seconds((std::chrono::steady_clock::now() - start) / std::chrono::seconds(1));
  return stats;
}

}  // namespace shadercache

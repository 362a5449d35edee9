#include "server/core/core.h"

#include "base/sandbox.h"
#include "server/cache/entry_index.h"
#include "server/cache/purge.h"
#include "server/common/log.h"
#include "server/pipelines/shader_swap.h"

namespace shadercache {
namespace {

// So many shaders for each worker keep it busy while their results are recorded.
constexpr size_t kWindowPerWorker = 4;
// Each of these waits for all of its entries, so it takes more.
constexpr size_t kReverifiedPerWorker = 16;

uint64_t HashOfTools(const Toolset& tools) {
  std::string all = tools.toolchains.front().fingerprint();
  if (tools.newest != 0) all += tools.toolchains[tools.newest].fingerprint();
  for (const std::string& front_end : tools.front_end_fingerprints) all += front_end;
  return entry_index::TagOf(Digest::Of(all));
}

PipelineFarm::Options WithTools(PipelineFarm::Options options, uint64_t tools_hash) {
  options.catalog.tools_hash = tools_hash;
  return options;
}

}  // namespace

Core::Core(Toolset probed, std::unique_ptr<EntryCache> opened,
           std::unique_ptr<Authenticator> access, const Options& options)
    : tools(std::move(probed)),
      tools_hash(HashOfTools(tools)),
      max_disk_bytes(options.max_disk_bytes),
      authenticator(std::move(access)),
      counters(options.max_projects),
      local(std::move(opened)),
      remote(options.remote.make_cache(*local, policy)),
      driver_caches(data.store(), options.max_driver_cache),
      pools(options.scheduling),
      dispatcher(cache, builder, checker, pools, counters,
                 {options.scheduling.max_queued, options.scheduling.max_queued_bytes}),
      reverifier(cache, dispatcher,
                 std::min(kReverifiedPerWorker * options.scheduling.workers,
                          options.scheduling.max_queued)),
      work_queue(options.remote.make_queue(tools, dispatcher,
                                           kWindowPerWorker * options.scheduling.workers)),
      shader_executor(tools, dispatcher, *work_queue,
                      kWindowPerWorker * options.scheduling.workers),
      pipelines(WithTools(options.pipelines, tools_hash),
                {data.store(), *remote, *tools.device,
                 std::bind_front(SwapShaders, std::cref(cache), std::ref(dispatcher)),
                 [this](uint64_t job) { return jobs.Get(job).ok(); }}) {
  if (const absl::Status purged = ApplyMissedPurges(*local); !purged.ok())
    LogWarning("cannot repeat a purge that the cache has missed", {{"error", purged.message()}});
}

void Core::Stop() {
  tools.device->Interrupt();
  pipelines.Stop();
  background_checks.Stop();
  reverifier.Stop();
  pin_upgrade.Stop();
  job_runner.Stop();
  work_queue->Stop();
  remote->Stop();
  pools.Stop();
}

v1::Stats Core::StatsFor(const Grant& grant) {
  v1::Stats stats = Stats();
  KeepProjectsOf(grant, *stats.mutable_activity());
  if (std::optional<v1::StoredShaders> stored = lists.Count(grant))
    *stats.mutable_stored() = *std::move(stored);
  for (v1::PipelineProgress& row :
       pipelines.Progress([&](const std::string& name) { return grant.Covers(name); },
                          PipelineFarm::Freshness::kAsKnown)) {
    row.clear_failures();
    *stats.add_pipelines() = std::move(row);
  }
  return stats;
}

v1::Stats Core::Stats() {
  const DeviceInfo& device = tools.device->Await();
  // Before the counts, so that they hold every check once none is left to wait for.
  const uint64_t smoke_tests_waiting = background_checks.waiting();
  v1::Stats stats = counters.Snapshot();
  stats.set_smoke_tests_waiting(smoke_tests_waiting);

  const Store::Usage usage = data.store().usage();
  stats.set_entries(usage.totals.count(RecordKind::kShader));
  stats.set_driver_caches(usage.totals.count(RecordKind::kDriverCache));
  stats.set_disk_bytes(usage.file_bytes);
  stats.set_max_disk_bytes(max_disk_bytes);
  stats.set_evictions(usage.evictions);
  *stats.mutable_store() = data.health();
  remote->Describe(stats);

  const Scheduler::Load load = pools.compile.load();
  stats.set_queued(load.queued + dispatcher.fetching());
  stats.set_running(load.running);
  stats.set_workers(load.workers);
  stats.set_worker_restarts(load.restarts);
  for (const Scheduler* pool : {&pools.device, &pools.background}) {
    const Scheduler::Load on_device = pool->load();
    stats.set_device_jobs(stats.device_jobs() + on_device.queued + on_device.running);
    stats.set_worker_restarts(stats.worker_restarts() + on_device.restarts);
  }
  stats.set_device_jobs(stats.device_jobs() + pipelines.busy());
  stats.set_farm_backlog(jobs.backlog());
  if (const v1::Reverification sweep = reverifier.progress(); sweep.ByteSizeLong() > 0)
    *stats.mutable_reverification() = sweep;

  if (device.setting) *stats.mutable_device() = device.setting->device();
  stats.set_no_device_reason(device.no_device_reason);
  stats.mutable_toolchains()->Add(tools.toolchains.begin(), tools.toolchains.end());
  *stats.mutable_front_ends() = tools.job.front_ends();
  for (const internal::InstalledCompiler& compiler : tools.compilers)
    *stats.add_compilers() = compiler.description();
  stats.set_denied(authenticator->refusals());
  stats.set_access_error(authenticator->error());
  stats.set_sandbox_gap(SandboxGap());
  stats.set_version(SHADERCACHE_VERSION);
  stats.set_uptime_seconds((std::chrono::steady_clock::now() - start) / std::chrono::seconds(1));
  return stats;
}

}  // namespace shadercache

#include "server/daemon.h"

#include <sys/resource.h>

#include <csignal>
#include <future>
#include <iostream>
#include <thread>

#include <absl/strings/str_cat.h>

#include "base/sandbox.h"
#include "base/status_macros.h"
#include "proto/identity/checksum.h"
#include "server/common/log.h"
#include "server/config/environment.h"
#include "server/config/exposure.h"
#include "server/fleet/valkey_work_queue.h"
#include "server/rpc/rpc_server.h"
#include "server/web/http_server.h"
#include "server/workers/probe.h"
#include "server/workers/worker_process.h"
#include "storage/shared/bucket.h"

namespace shadercache {
namespace {

constexpr std::chrono::seconds kTimeToClose(10);

std::chrono::milliseconds Millis(double seconds) {
  return std::chrono::milliseconds(static_cast<int64_t>(seconds * 1000));
}

absl::StatusOr<Toolset> ProbeWith(const Config& config, const std::vector<std::string>& hidden) {
  internal::Job job;
  job.mutable_limits()->set_cpu_millis(Millis(config.time_limit).count());
  job.mutable_limits()->set_memory_bytes(config.memory_limit);
  job.mutable_driver_limits()->set_cpu_millis(Millis(config.verify_time_limit).count());
  job.mutable_driver_limits()->set_memory_bytes(config.memory_limit);
  job.set_device(config.device);
  job.set_validation_layer(config.validation_layer);
  ASSIGN_OR_RETURN(Toolset tools, Probe(job, config.toolchains, config.find_toolchain, hidden));
  WorkerProcess worker(hidden);
  RETURN_IF_ERROR(
      ProbeCompilers(worker, config.compilers, config.own_compilers, config.find_toolchain, tools));
  return tools;
}

Core::Remote RemoteOf(const FleetSettings& settings) {
  const auto fleet = std::make_shared<Fleet*>();
  Core::Remote remote;
  remote.make_cache = [=](EntryCache& cache, const ServingPolicy& policy) {
    auto made = std::make_unique<Fleet>(std::make_unique<Bucket>(settings.bucket),
                                        Fleet::Options{settings.bucket.name, settings.valkey},
                                        cache, policy);
    *fleet = made.get();
    return made;
  };
  if (!settings.valkey) return remote;
  remote.make_queue = [=](const Toolset& tools, Dispatcher& dispatcher, size_t window) {
    return std::make_unique<ValkeyWorkQueue>(tools, **fleet, dispatcher, window);
  };
  return remote;
}

PipelineFarm::Options PipelinesOf(const Config& config, const std::vector<std::string>& hidden) {
  std::vector<Target> targets = config.targets;
  if (config.device != "none") targets.insert(targets.begin(), {Target::kOwnDevice});
  return {std::move(targets),
          config.workers,
          BuilderProcesses(hidden, {.cpu = Millis(config.verify_time_limit),
                                    .memory_bytes = config.memory_limit}),
          {.lifetime = std::chrono::seconds(static_cast<int64_t>(config.pipeline_lifetime)),
           .limits_hash = Xxh3(absl::StrCat(config.verify_time_limit, " ", config.memory_limit))}};
}

absl::StatusOr<std::unique_ptr<Core>> OpenCore(const Config& config) {
  const std::vector<std::string> hidden = PathsToHide(config);
  ForgetSecretVariables();
  if (const std::string gap = SandboxGap(); !gap.empty())
    LogWarning("workers are not fully confined", {{"reason", gap}});
  ASSIGN_OR_RETURN(std::unique_ptr<Authenticator> authenticator,
                   Authenticator::Open(config.access));
  // Beside the probe of the toolchains, which leaves a core idle.
  auto opening = std::async(std::launch::async, [&] {
    return EntryCache::Open({.directory = config.data, .max_bytes = config.max_size},
                            config.memory_tier);
  });
  ASSIGN_OR_RETURN(Toolset tools, ProbeWith(config, hidden));
  ASSIGN_OR_RETURN(std::unique_ptr<EntryCache> cache, opening.get());
  if (!config.fleet) RETURN_IF_ERROR(FleetLog::Leave(cache->data().journal()));
  LogInfo("starting", {{"version", SHADERCACHE_VERSION},
                       {"store", config.data},
                       {"toolchain", tools.toolchains.front().version()},
                       {"workers", config.workers}});
  const Scheduler::Options scheduling{.workers = config.workers,
                                      .max_queued = config.max_queue,
                                      .idle_after = Millis(config.retry_provisional_after),
                                      .make_worker = [hidden](int niceness) {
                                        return std::make_unique<WorkerProcess>(hidden, niceness);
                                      }};
  return std::make_unique<Core>(
      std::move(tools), std::move(cache), std::move(authenticator),
      Core::Options{scheduling, config.max_size, config.max_driver_cache, config.max_projects,
                    config.fleet ? RemoteOf(*config.fleet) : Core::Remote(),
                    PipelinesOf(config, hidden)});
}

void AwaitEnd(const sigset_t& signals, Core& core, double idle_timeout) {
  auto last_active = std::chrono::steady_clock::now();
  uint64_t asked = 0;
  for (const timespec tick{.tv_sec = 1}; sigtimedwait(&signals, nullptr, &tick) < 0;) {
    if (idle_timeout == 0) continue;
    const v1::Stats stats = core.Stats();
    const uint64_t total = stats.hits() + stats.misses() + stats.errors() + stats.verifications();
    const auto now = std::chrono::steady_clock::now();
    if (std::exchange(asked, total) != total ||
        stats.running() + stats.device_jobs() + stats.farm_backlog() > 0)
      last_active = now;
    if (now - last_active >= Millis(idle_timeout)) return;
  }
}

// A shell's usual 1,024 would not do for the store and a few hundred clients.
void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// gRPC's shutdown waits for ever for a client that has stopped reading in the middle of an answer.
void ExitAfter(std::chrono::milliseconds timeout) {
  std::thread([timeout] {
    std::this_thread::sleep_for(timeout);
    LogWarning("stopped without waiting any longer");
    std::_Exit(EXIT_SUCCESS);
  }).detach();
}

absl::Status ServeUntilTheEnd(const Config& config) {
  // Before any thread starts, so that all inherit the mask and only `AwaitEnd` takes these.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  // Under nohup it is ignored, and must stay so.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  RaiseDescriptorLimit();

  ASSIGN_OR_RETURN(const std::unique_ptr<Core> core, OpenCore(config));
  ASSIGN_OR_RETURN(const std::unique_ptr<RpcServer> rpc,
                   RpcServer::Start(*core, config.listen, config.tls, config.rpc_threads));
  std::unique_ptr<HttpServer> http;
  if (config.http != "none") {
    ASSIGN_OR_RETURN(http, HttpServer::Start(*core, {config.http, config.tls, config.http_hosts,
                                                     rpc->address()}));
  }
  std::cout << "ready grpc=" << rpc->address() << " http=" << (http ? http->address() : "none")
            << '\n'
            << std::flush;

  AwaitEnd(signals, *core, config.idle_timeout);
  LogInfo("draining");
  // A second signal ends it at once, which loses nothing that a client has received.
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  ExitAfter(Millis(config.drain_timeout) + kTimeToClose);
  if (http != nullptr) http->SetDraining();
  rpc->Drain(Millis(config.drain_timeout));
  return absl::OkStatus();
}

}  // namespace

absl::Status Serve(const Config& config) {
  RETURN_IF_ERROR(ServeUntilTheEnd(config));
  LogInfo("stopped");
  return absl::OkStatus();
}

absl::StatusOr<std::string> CheckConfig(const Config& config) {
  RETURN_IF_ERROR(DataFolder::Check(config.data));
  RETURN_IF_ERROR(RpcServer::CheckAddress(config.listen));
  ASSIGN_OR_RETURN(const Toolset tools, ProbeWith(config, PathsToHide(config)));
  const DeviceInfo& device = tools.device->Await();
  return absl::StrCat("the settings are sound: grpc=", config.listen, " http=", config.http,
                      ", TLS ", config.tls.is_on() ? "on" : "off", ", access control ",
                      config.access.empty() ? "off" : "on", ", store ", config.data, ", toolchain ",
                      tools.toolchains.front().version(), ", device ",
                      device.setting ? device.found_device : "none");
}

}  // namespace shadercache

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/time.h>

#include "client/cli/commands.h"
#include "client/cli/fail.h"
#include "client/cli/text.h"
#include "client/launcher/uncached_counts.h"
#include "proto/json.h"

namespace shadercache::cli {
namespace {

std::string Describe(const v1::Link& link) {
  return link.name() + (link.up() ? " is up" : " is away: " + link.reason());
}

// The hits and misses of one kind of traffic, over all projects.
struct TrafficCounts {
  TrafficCounts(const v1::Activity& activity, v1::Traffic traffic) {
    for (const v1::Requests& row : activity.requests()) {
      if (row.traffic() != traffic) continue;
      for (const auto& [tier, count] : row.hits()) hits += count;
      for (const auto& [cause, count] : row.misses()) {
        misses += count;
        causes[cause] += count;
      }
    }
  }

  uint64_t hits = 0;
  uint64_t misses = 0;
  std::map<std::string, uint64_t> causes;
};

void Print(const v1::Stats& stats) {
  const auto row = [](const char* label, const auto&... parts) {
    PrintRow(label, absl::StrCat(parts...));
  };
  const TrafficCounts engines(stats.activity(), v1::TRAFFIC_ENGINE);
  const TrafficCounts farms(stats.activity(), v1::TRAFFIC_FARM);
  const uint64_t served = engines.hits + engines.misses;
  row("daemon", stats.version(), ", up ",
      absl::FormatDuration(absl::Seconds(std::max<uint64_t>(1, stats.uptime_seconds()))));
  row("hit rate",
      served == 0 ? "none yet" : absl::StrFormat("%.1f%%", 100.0 * engines.hits / served));
  row("requests", Counted(stats.hits(), "hit", "hits"), ", ",
      Counted(stats.misses(), "miss", "misses"), ", ", Counted(stats.errors(), "error", "errors"));
  if (farms.hits + farms.misses > 0)
    row("", farms.hits, " and ", farms.misses,
        " of those are farms', which the hit rate leaves out");
  if (engines.misses > 0) row("misses", ListCounts(engines.causes));
  if (stats.local_hits() > 0)
    row("clients", Counted(stats.local_hits(), "hit", "hits"), " in their local caches");
  if (stats.refused_connections() > 0)
    row("refused", Counted(stats.refused_connections(), "connection", "connections"),
        " past the daemon's limit");
  row("work", Counted(stats.compiles(), "compile", "compiles"), ", ",
      Counted(stats.verifications(), "check on the device", "checks on the device"), ", ",
      Counted(stats.source_compiles(), "run", "runs"), " of glslang");
  if (!stats.uncached_commands().empty()) row("uncached", ListCounts(stats.uncached_commands()));
  if (!stats.verdicts().empty()) row("verdicts", ListCounts(stats.verdicts()));
  if (!stats.proofs().empty()) row("proofs", ListCounts(stats.proofs()));
  if (stats.has_device()) {
    row("smoke", ListCounts(stats.smoke_tests()), stats.smoke_tests().empty() ? "" : ", ",
        stats.smoke_tests_waiting(), " waiting");
  }
  if (!stats.side_by_side_runs().empty()) row("compared", ListCounts(stats.side_by_side_runs()));
  if (stats.failed_audits() > 0)
    row("", Counted(stats.failed_audits(), "proved shader", "proved shaders"),
        " differed in an audit; see the daemon's log");
  row("store", Counted(stats.entries(), "entry", "entries"), ", ", ByteCount(stats.disk_bytes()),
      " of ", ByteCount(stats.max_disk_bytes()), ", ", stats.evictions(), " evicted");
  if (!stats.stored().verdicts().empty()) row("", ListCounts(stats.stored().verdicts()));
  const v1::StoreHealth& store = stats.store();
  if (!store.cache_error().empty()) row("", "new entries cannot be stored: ", store.cache_error());
  if (!store.journal_error().empty())
    row("", "withdrawals, pins and jobs cannot be recorded: ", store.journal_error());
  if (store.damage_found() > 0)
    row("", "damage was found ", Counted(store.damage_found(), "time", "times"),
        "; the latest: ", store.last_damage());
  if (store.journal_lost_at() != 0)
    row("", "withdrawals and pins from before ", Date(store.journal_lost_at()), " may be lost");
  if (stats.driver_caches() > 0)
    row("drivers", Counted(stats.driver_caches(), "published cache", "published caches"));
  row("workers", stats.running(), " of ", stats.workers(), " busy, ",
      Counted(stats.queued(), "job", "jobs"), " queued, ",
      Counted(stats.worker_restarts(), "restart", "restarts"));
  if (stats.turned_away() > 0)
    row("", Counted(stats.turned_away(), "try", "tries"), " found the queue full");
  if (stats.farm_backlog() > 0)
    row("farm", Counted(stats.farm_backlog(), "shader waits", "shaders wait"), " in jobs");
  if (const v1::SharedTier& tier = stats.shared_tier(); stats.has_shared_tier()) {
    row("shared", Describe(tier.link()));
    row("", tier.fetches(), " fetched, ", tier.uploads(), " uploaded, ", tier.backlog(),
        " to upload, ", tier.damaged(), " damaged");
  }
  if (stats.has_valkey()) row("valkey", Describe(stats.valkey()));
  if (stats.has_reverification()) row("reverify", Summary(stats.reverification()));
  row("device", stats.has_device() ? stats.device().name() + ", " + stats.device().driver()
                                   : "none: " + stats.no_device_reason());
  for (const v1::Toolchain& toolchain : stats.toolchains()) {
    row("toolchain", toolchain.name(), ": ", toolchain.version());
  }
  for (const v1::Compiler& compiler : stats.compilers()) {
    const auto runs = stats.commands().find(compiler.identity());
    row("compiler", compiler.identity(), ": ", compiler.path(), ", ",
        Counted(runs == stats.commands().end() ? 0 : runs->second, "command", "commands"));
  }
  const v1::FrontEnds& tools = stats.front_ends();
  row("front ends", tools.glslang().version(), ", ", tools.vkd3d().version());
  if (!tools.no_dxil_reason().empty()) row("", tools.no_dxil_reason());
}

}  // namespace

int RunStats(const AdminClient& client, const Arguments& arguments) {
  absl::StatusOr<v1::Stats> stats = client.Stats();
  if (const auto waiting = launcher::UnreportedCounts(); !waiting.empty()) {
    if (stats.ok() && launcher::ReportUncached(client.AwaitConnection(), arguments.deadline).ok()) {
      stats = client.Stats();
    } else {
      PrintError("uncached commands that no daemon has been told of: " + ListCounts(waiting));
    }
  }
  if (!stats.ok()) return Fail(stats.status());
  arguments.json ? PrintJson(ToJson(*stats)) : Print(*stats);
  return 0;
}

}  // namespace shadercache::cli
